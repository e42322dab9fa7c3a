import numpy as np
import pytest

from bakeoff.cache.blocks import partition
from bakeoff.cache.records import DamagedError, Record, is_whole, write_record, writing_record


def test_no_truncation_or_flipped_byte_is_read_as_other_data(tmp_path):
    path, values = tmp_path / "a.rec", np.random.default_rng(0).random(20)
    write_record(path, {"values": values})
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        assert not is_whole(path)
    for position in range(len(whole)):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        try:
            assert np.array_equal(Record(path)["values"], values)
        except DamagedError as error:
            assert "a.rec" in str(error)


def test_a_failed_write_leaves_no_file(tmp_path):
    with pytest.raises(ZeroDivisionError), writing_record(tmp_path / "a.rec"):
        raise ZeroDivisionError
    assert not list(tmp_path.iterdir())


def test_block_boundaries_do_not_move_with_the_seeds():
    assert list(partition(range(1, 251), 100)) == ["1-100", "101-200", "201-250"]
    assert list(partition([123, *range(200, 251)], 100))[1:] == ["201-250"]
    assert partition([1, 2, 4], 10).keys() != partition([1, 3, 4], 10).keys()
