"""The convolutional classifiers of Jamroż, Kurdziel and Opala (2020)."""
