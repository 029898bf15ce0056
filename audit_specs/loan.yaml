title: Personal loan default model
model:
  path: loan/model.json
data:
  path: loan/holdout.csv
  reference: loan/train.csv
  target: Status
  positive: bad
  id: application_id
prediction: {label: default risk}
decision: {decline_above: 0.30}

# The source names no currency, so amounts have no unit.
features:
  Seniority: {label: time in the job, unit: years}
  Home: {label: housing, values: {ignore: not stated, parents: with parents, priv: private contract, rent: renting}}
  Time: {label: loan term, unit: months}
  Age: {label: age, unit: years}
  Marital: {label: marital status, values: {widow: widowed}}
  Records: {label: arrears record}
  Job: {label: type of job, values: {fixed: permanent, partime: part-time, others: other}}
  Expenses: {label: expenses}
  Income: {label: income}
  Assets: {label: assets}
  Debt: {label: existing debt}
  Amount: {label: loan amount}
  Price: {label: purchase price}
