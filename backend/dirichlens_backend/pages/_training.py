"""A study's networks: their training curves, and the images that VAEs decode."""

PLOTS = {
    "cnn": (
        ("loss", "Loss", "Cross-entropy on the labels that each network is trained on."),
        ("accuracy", "Training accuracy", "A random-label network near 100% has memorised its labels."),
        ("test_accuracy", "Test accuracy", "On the true labels of examples that were not trained on."),
    ),
    "vae": (
        ("loss", "Loss", "Reconstruction error plus beta times the penalty."),
        ("reconstruction", "Reconstruction", "How far a decoded image is from its original."),
        ("penalty", "Penalty", "How far the codes are from the prior, by KL or by MMD."),
    ),
}


def figure(session, experiment, measure):
    return None


def decoded(request, session, experiment):
    return []
