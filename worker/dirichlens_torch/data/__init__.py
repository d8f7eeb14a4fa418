"""The image data sets that studies train and probe on."""
