"""A package whose build needs PyTorch, and does not declare it."""


def get_requires_for_build_wheel(config_settings=None):
    import torch  # noqa: F401
