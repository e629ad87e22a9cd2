"""From a network to its similarities: `measures` use the `solver` to make `spaces`."""
