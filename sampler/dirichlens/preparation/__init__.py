"""From a user's array to the matrix that is modelled."""
