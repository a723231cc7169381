"""The napari plug-in. Only `widget` and `controls` import napari or Qt."""
