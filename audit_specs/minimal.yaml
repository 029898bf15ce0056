model: {path: loan/model.json}
data: {path: loan/holdout.csv}
