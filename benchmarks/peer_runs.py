"""What benchmarks run in the peers' own environment. It imports nothing of Dirichlens."""

import json
import sys
import time

import numpy as np


def dpgmm(X):
    import torch
    from dpgmm.samplers import FullCovarianceCollapsedGibbsSampler

    sampler = FullCovarianceCollapsedGibbsSampler("init_data_stats", max_clusters_num=9, verbose=False)
    began = time.process_time()
    sampler.fit(iterations_num=1, data=torch.as_tensor(X, dtype=torch.float32))
    return {"seconds": time.process_time() - began, "sweeps": 1}


def variational(train, test):
    from scipy import special, stats
    from sklearn.mixture import BayesianGaussianMixture

    began = time.process_time()
    model = BayesianGaussianMixture(n_components=110, random_state=0).fit(train)
    seconds = time.process_time() - began
    # Its own score is a lower bound. The mixture of its fitted Gaussians is a true density, and does better.
    parts = zip(model.weights_, model.means_, model.covariances_, strict=True)
    terms = [
        np.log(weight) + stats.multivariate_normal(mean, shape).logpdf(test) for weight, mean, shape in parts
    ]
    return {
        "seconds": seconds,
        "iterations": model.n_iter_,
        "converged": bool(model.converged_),
        "score": model.score(test),
        "held_out": special.logsumexp(terms, axis=0).mean(),
    }


def dadapy(X):
    from dadapy import IdEstimation

    return IdEstimation(X, maxk=3, n_jobs=1).compute_id_2NN()[0]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**np.load(sys.argv[2]))))
