"""Reading representations from the files that training scripts save."""
