"""Hugging Face models, through the optional `transformers` package."""
