"""The outlines of regions as polygons, in the formats of QuPath and ImageJ."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from graphvision import Array, LabelMap, Region, Table, map_objects

# Closed rings of x, y: an outline, and then those of its holes.
Polygon: TypeAlias = list[Array]

_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a path in ImageJ's composite ROIs


class Regions(LabelMap):
    """Numbered objects, with 0 for the background.

    `graphvision run` also writes their outlines, as .geojson for QuPath and .zip for ImageJ.
    """

    def polygons(self) -> dict[int, list[Polygon]]:
        """The connected parts of each region, by its label.

        Coordinates are in pixels from the first pixel's corner. An outline runs through the middles
        of the outer pixel edges, so it holds the centres of exactly the region's pixels.
        """
        table = map_objects(_traced, self)
        return dict(zip(table["label"].tolist(), table["polygons"], strict=True))

    def documents(self) -> Mapping[str, str | bytes]:
        polygons = self.polygons()
        return {".geojson": _geojson(polygons), ".zip": _imagej_rois(polygons)}


def _corners(ring: Array) -> Array:
    """A closed ring without the points that lie in line with their neighbours."""
    steps = np.diff(ring, axis=0)
    corners = ring[:-1][(steps != np.roll(steps, 1, 0)).any(1)]
    return np.vstack([corners, corners[:1]])


def _signed_area(ring: Array) -> float:
    return float(ring[:-1, 0] @ ring[1:, 1] - ring[1:, 0] @ ring[:-1, 1]) / 2


def _polygons(mask: Array, corner: Array) -> list[Polygon]:
    from skimage import measure

    traced = measure.find_contours(np.pad(mask, 1), 0.5)
    rings = sorted((_corners(ring[:, ::-1] + corner - 0.5) for ring in traced), key=_signed_area)
    # A hole runs the other way round, and belongs to the smallest outline that holds it.
    polygons = [[ring] for ring in rings if _signed_area(ring) > 0]
    for hole in rings[: len(rings) - len(polygons)]:
        next(p for p in polygons if measure.points_in_poly(hole[:1], p[0])[0]).append(hole)
    return polygons


def _traced(window: Region, regions: LabelMap) -> Table:
    from graphvision_nodes.ops.runs import Runs

    runs = Runs(regions.values)
    polygons = np.empty(len(runs.names), object)
    for row, (name, top, left, bottom, right) in enumerate(np.vstack([runs.names, *runs.box]).T):
        mask = regions.values[top : bottom + 1, left : right + 1] == name
        polygons[row] = _polygons(mask, np.array([left + window.left, top + window.top]))
    return Table({"label": runs.names, "polygons": polygons})


def _geojson(regions: Mapping[int, list[Polygon]]) -> str:
    features = []
    for label, polygons in regions.items():
        parts = [[ring.tolist() for ring in polygon] for polygon in polygons]
        kind, coordinates = ("Polygon", parts[0]) if len(parts) == 1 else ("MultiPolygon", parts)
        feature = {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": coordinates},
            "properties": {"objectType": "detection", "name": str(label)},
        }
        features.append(json.dumps(feature, separators=(",", ":")))
    return '{"type":"FeatureCollection","features":[\n' + ",\n".join(features) + "\n]}\n"


def _imagej_roi(label: int, polygons: list[Polygon]) -> bytes:
    from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

    rings = [ring[:-1] for polygon in polygons for ring in polygon]
    roi = ImagejRoi.frompoints(np.vstack(rings), name=str(label))
    roi.roitype = ROI_TYPE.POLYGON
    if len(rings) > 1:
        path = []
        for ring in rings:
            kinds = [_MOVE] + [_LINE] * (len(ring) - 1)
            path += [*np.column_stack([kinds, ring]).ravel(), _CLOSE]
        roi.roitype, roi.options, roi.n_coordinates = ROI_TYPE.RECT, ROI_OPTIONS.NONE, 0
        roi.multi_coordinates, roi.shape_roi_size = np.array(path, np.float32), len(path)
    return roi.tobytes()


def _imagej_rois(regions: Mapping[int, list[Polygon]]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for label, polygons in regions.items():
            archive.writestr(zipfile.ZipInfo(f"{label}.roi"), _imagej_roi(label, polygons))
    return content.getvalue()
