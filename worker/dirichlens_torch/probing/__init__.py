"""Recording what a network's layers do with a set of inputs."""
