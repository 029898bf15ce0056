from auditkit.audit import pace
from tests.helpers import normal, study_of


def test_only_a_default_budget_that_would_take_hours_is_cut(monkeypatch):
    def paced(seconds_per_row, **settings):
        monkeypatch.setattr(pace, "seconds_per_row", lambda study: seconds_per_row)
        study, seconds = pace.paced(study_of(lambda d: d.x1, normal(20, 2), **settings))
        return study.settings.budget, pace.expected_time(seconds), len(study.model.notes)

    assert paced(1e-7) == (2_000_000, "", 0)
    assert paced(6e-5) == (2_000_000, " (expect up to 10 minutes in all)", 0)
    assert paced(6e-3) == (20_000, " (expect up to 10 minutes in all)", 1)
    assert paced(6e-3, budget=2_000_000) == (2_000_000, " (expect up to 1000 minutes in all)", 0)


def test_the_trial_batch_stays_small():
    sizes = []
    study = study_of(lambda d: sizes.append(len(d)) or d.x1, normal(20, 2))
    assert pace.seconds_per_row(study) > 0
    assert sum(sizes) < 25_000
