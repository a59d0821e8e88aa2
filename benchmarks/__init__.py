"""Races against other libraries: same model, inputs and threads, in one run."""
