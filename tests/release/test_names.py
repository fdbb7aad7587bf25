from tests.release import names


def test_every_released_name_still_exists():
    today = names.current()
    lost = [name for name in names.released() if name not in today and f"{name}?" not in today]
    assert sorted(lost) == []


def test_no_released_method_has_a_new_required_parameter():
    released = names.released()
    methods = {name.partition(".")[0] for name in released if name.startswith("method ")}
    required = {name for name in names.current() if name.count(".") == 1 and not {"?", "="} & set(name)}
    assert len(methods) > 30
    assert [name for name in required - released if name.partition(".")[0] in methods] == []
