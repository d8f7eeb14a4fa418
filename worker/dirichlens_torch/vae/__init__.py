"""The beta-VAEs and MMD-VAEs of Jamroż, Kurdziel and Opala (2020)."""
