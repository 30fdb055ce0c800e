from sweptbox_server.bench.timing import Workload, measure_interleaved, median_ratio


class Noted(Workload):
    def __init__(self, name, notes):
        self.name = name
        self.notes = notes

    def run(self):
        self.notes.append(self.name)
        return 1

    def check(self):
        self.notes.append("?")


def test_workloads_take_turns_and_every_run_is_checked():
    notes = []
    rates = measure_interleaved([Noted("a", notes), Noted("b", notes)], rounds=2)
    assert "".join(notes) == "a?b?" * 3
    assert [len(column) for column in rates] == [2, 2]


def test_a_ratio_pairs_neighbouring_runs():
    assert median_ratio([20, 2, 30], [10, 1, 3]) == 2
