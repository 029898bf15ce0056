"""The methods that explain a model: options, a pure function and a frozen result for each."""
