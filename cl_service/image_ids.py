"""Image ids that cannot be mistaken for keys."""


class ImageId(int):
    """An `image_id`, as results give it. A plain integer could as well be a key such as `1042`."""

    __slots__ = ()
