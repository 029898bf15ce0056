"""Results to sentences. They describe the model, and never claim a cause."""
