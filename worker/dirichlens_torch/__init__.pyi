from .gp.groups import fit_unit_groups as fit_unit_groups
from .gp.latent import fit_latent_gp as fit_latent_gp
