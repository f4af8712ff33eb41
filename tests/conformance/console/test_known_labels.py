"""Which typed labels look mistyped."""


def unknown(world, caller, *typed):
    return world.service.labels.unknown(world.service.authenticator.by_token(caller.token), typed)


def test_a_label_in_no_use_comes_with_the_nearest_known_ones(world, root):
    for scope in ("customer:acme", "customer:globex"):
        root.remember(scope, scopes=[scope])
    root.withdraw(root.remember("Mistake", scopes=["customer:acem"]))
    world.grant("role:dev", ["team:web"], [])
    assert unknown(world, root, "global", "user:root", "customer:acme", "customer:*", "team:web", "no label") == {}
    assert unknown(world, root, "customer:acem", "Team:Web", "custmer:*", "customer:initech") == {
        "customer:acem": ["customer:acme"],
        "Team:Web": ["team:web"],
        "custmer:*": ["customer:*"],
        "customer:initech": [],
    }


def test_a_label_that_the_viewer_may_not_read_looks_unused(world, root):
    kim = world.user("kim", "team:web")
    typed = ("customer:acme", "customer:acem", "customer:*", "user:root", "team:ops")
    before = unknown(world, kim, *typed)
    root.remember("Hidden", scopes=["customer:acme"])
    world.grant("role:ops", ["team:ops"], [])
    assert unknown(world, kim, *typed) == before == {each: [] for each in typed}


def test_a_label_of_an_unrelated_namespace_is_not_offered(world, root):
    for name in ("chloe", "acme"):
        world.user(name)
    assert unknown(world, root, "customer:acem", "uesr:chloe") == {"customer:acem": [], "uesr:chloe": ["user:chloe"]}
