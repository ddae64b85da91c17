"""The links at the top of every page."""


def test_on_a_phone_they_wrap_into_even_columns(page):
    page.set_viewport_size({"width": 375, "height": 700})
    boxes = [link.bounding_box() for link in page.locator(".top nav a").all()]
    lefts, tops = [box["x"] for box in boxes], [box["y"] for box in boxes]
    assert lefts[4:] == lefts[:3]
    assert tops == [tops[0]] * 4 + [tops[4]] * 3
    assert boxes[3]["x"] + boxes[3]["width"] <= 375
