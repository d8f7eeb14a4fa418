"""The dashboard's templates, style sheets and scripts."""
