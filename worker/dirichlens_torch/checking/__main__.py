"""``dirichlens check-gpu`` runs this, since its own process never loads torch."""

import sys

from dirichlens_torch.checking.report import check_gpu

# A DataLoader's workers import this module again, where processes do not fork.
if __name__ == "__main__":
    sys.exit(0 if check_gpu() else 1)
