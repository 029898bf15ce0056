title: Income estimation model
model: {path: loan/income.json}
data: {path: loan/holdout.csv, reference: loan/train.csv, target: Income, id: application_id}
prediction: {label: estimated income}
features:
  Seniority: {label: time in the job, unit: years}
  Time: {label: loan term, unit: months}
  Age: {label: age, unit: years}
report: {rows_are: applicants}
