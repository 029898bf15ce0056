"""Results to charts, HTML and PDF. Nothing here sees a model or a row."""
