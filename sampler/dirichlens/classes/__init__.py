"""One mixture for each class, after Jamroż and Kurdziel (2023)."""
