"""Places as directions from the Earth's centre, so that the antimeridian and the poles are like anywhere."""

import numpy as np

from tagmill.contexts.places import EARTH_KM, on_sphere


def in_degrees(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes."""
    x, y, z = directions.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def km_apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """In a straight line, between directions."""
    return EARTH_KM * np.linalg.norm(one - other, axis=-1)


def flatten(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Kilometres east and north of the places' middle, in the azimuthal equidistant projection."""
    known = ~np.isnan(latitude + longitude)
    if not known.any():
        return np.full((len(known), 2), np.nan)
    directions = on_sphere(latitude, longitude)
    up, across = np.radians(in_degrees(directions[known].sum(axis=0)))
    (sin_up, sin_across), (cos_up, cos_across) = np.sin([up, across]), np.cos([up, across])
    east = [-sin_across, cos_across, 0]
    north = [-sin_up * cos_across, -sin_up * sin_across, cos_up]
    turned = directions @ np.array([east, north, [cos_up * cos_across, cos_up * sin_across, sin_up]]).T
    aside = np.maximum(np.hypot(turned[:, 0], turned[:, 1]), 1e-12)
    return turned[:, :2] * (EARTH_KM * np.arctan2(aside, turned[:, 2]) / aside)[:, None]
