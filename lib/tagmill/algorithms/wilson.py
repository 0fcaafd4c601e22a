"""Wilson's interval for a share. Unlike the bootstrap's, it has a width when the share is 0 or 1."""

from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)


def wilson_interval(share: float, size: float) -> tuple[float, float]:
    """The 95% interval for a share of `size` independent trials."""
    centre = (size * share + Z**2 / 2) / (size + Z**2)
    margin = Z * (size * share * (1 - share) + Z**2 / 4) ** 0.5 / (size + Z**2)
    return max(centre - margin, 0), min(centre + margin, 1)
