from collections import Counter

import pytest

from sweptbox_client.errors import StorageFailed
from sweptbox_server.cluster.placement import actor_folder, actor_index, check_folder, new_id_for_actor


def test_an_id_keeps_its_owner_in_every_version():
    assert [actor_index(id, 1000) for id in ("demo", "a", "world_17")] == [432, 343, 652]


def test_similar_ids_are_spread_evenly():
    counts = Counter(actor_index(f"world_{number}", 8) for number in range(8000))
    assert all(900 < counts[index] < 1100 for index in range(8))


def test_a_generated_id_belongs_to_the_actor_it_is_for():
    assert [actor_index(new_id_for_actor(index, 7), 7) for index in range(7)] == list(range(7))


def test_a_folder_serves_only_the_arrangement_that_wrote_it(tmp_path):
    check_folder(tmp_path / "new", 3)
    actor_folder(tmp_path / "ray", 1, 2).mkdir(parents=True)
    check_folder(tmp_path / "ray", 2)
    for count in (None, 1, 3):
        with pytest.raises(StorageFailed, match="--ray-actors 2"):
            check_folder(tmp_path / "ray", count)
    (tmp_path / "worlds.sqlite3").touch()
    check_folder(tmp_path, None)
    with pytest.raises(StorageFailed, match="single process"):
        check_folder(tmp_path, 2)
