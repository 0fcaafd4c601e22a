from tagmill.features.training.report import section as training
from tagmill.report.page import render_report
from tests.photo_lakes import jpeg
from tests.web.test_report import HOSTILE, browser, fits_a_phone, open_report  # noqa: F401


def test_the_newest_models_curves_classes_and_mistakes_are_shown_as_text(lake, fill, open_report):  # noqa: F811
    facts = {"network": HOSTILE, "classes": 2, "tuned_blocks": 0, "training_photos": 9, "scored_photos": 8}
    facts |= {"scored_on": "test", "accuracy": 0.625, "mean_ap": 0.7, "stale": False}
    fill(
        model_versions={"version": [2, 1]} | {name: [value] * 2 for name, value in facts.items()},
        model_epochs={
            "version": [2, 2, 2, 1],
            "stage": ["classifier", "classifier", "raw tags", "classifier"],
            "epoch": [2, 1, 1, 1],
            "training_loss": [0.5, 2.0, 9.0, 9.0],
            "validation_loss": [1.5, 1.0, 9.0, 9.0],
            "kept": [False, True, True, True],
        },
        model_classes={"version": [2, 2], "label": ["dog", HOSTILE], "photos": [5, 3], "recall": [1.0, 0.0]},
        model_confusion={
            "version": [2, 2],
            "label": ["dog", HOSTILE],
            "predicted": ["dog", "dog"],
            "photos": [5, 3],
            "examples": [["gone"], [HOSTILE]],
        },
        images={"post_id": [HOSTILE], "thumbnail": [jpeg()]},
    )
    shown = training(lake.connect())
    assert [curve["lines"] for curve in shown["curves"]] == [
        {"training": [(0, 0), (300, 90)], "validation": [(0, 60), (300, 30)]}
    ]
    assert [[cell["photos"] for cell in row] for row in shown["matrix"]] == [[0, 3], [0, 5]]
    page = open_report()
    text = page.inner_text("#training")
    assert all(part in text for part in ("Model 2", HOSTILE, "accuracy 0.625 (95%", "Epoch 1 was kept"))
    assert page.locator(".confusion .cell").all_inner_texts() == ["", "3", "", "5"]
    page.locator(".confusion").get_by_role("link", name="3").click()
    assert page.inner_text(":target p") == f"{HOSTILE} taken for dog 3"
    page.locator(":target img").click()
    assert page.inner_text("#enlarged p") == f"Post {HOSTILE}"
    assert page.locator("#enlarged img").evaluate("img => img.decode().then(() => img.naturalWidth)") == 96
    assert fits_a_phone(page)


def test_a_lake_without_a_model_has_no_such_section(lake, fill):
    assert 'id="training"' not in render_report(lake.connect())
