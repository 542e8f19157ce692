"""Ways of training that aim to close a gap. None of them lives in a model's file."""
