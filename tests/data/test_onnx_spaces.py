import numpy as np
import onnxruntime
import openpyxl
import pandas as pd

import xlnn
from tests.books import retype
from xlnn.book.calc.defined_names import Names
from xlnn.book.opening import open_book
from xlnn.data.preprocessing import Field, Input, Preparation, Target
from xlnn.onnx_graph import onnx_model


def test_onnx_takes_spaces_in_a_category_as_predict_does(tmp_path):
    cities = ["New  York", "Lima", "San José del Cabo"]
    rows = [f"{cities[n % 3]},{n % 5},{100 * (n % 3) + n % 7}.5" for n in range(30)]
    (tmp_path / "t.csv").write_text("\n".join(["city,n,y", *rows]), "utf-8")
    book, graph = tmp_path / "b.xlsx", tmp_path / "b.onnx"
    xlnn.new(book, data=tmp_path / "t.csv", target="y", missing=["-200", "city=none given"])
    xlnn.export(book, graph)
    asked = [*cities, "   new     york  ", "New\xa0York", "San  José del   Cabo", "Lima\t"]
    asked += [
        "NewYork",
        "San José del Cabo Sur",
        "New",
        "   ",
        "nEW yORK",
        "Lima.",
        "san JOSÉ del Cabo",
        "n/A",
    ]
    asked += ["None given"]
    (tmp_path / "asked.csv").write_text("city,n\n" + "".join(f"{c},-200\n" for c in asked), "utf-8")
    expected = xlnn.predict(book, tmp_path / "asked.csv").predictions
    session = onnxruntime.InferenceSession(graph)
    (found,) = session.run(
        None, {"city": np.array(asked, object)[:, None], "n": np.full((len(asked), 1), -200.0)}
    )
    assert len(set(expected[[0, 1, 2, 7], 0])) == 4
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_onnx_finds_each_of_many_categories_as_predict_does():
    categories = ("AA", "Aa", "1", "2.5", "a.b (c)", *(f"shop {n}" for n in range(1200)))
    effects = tuple(map(float, range(1, len(categories) + 1)))
    field = Field(
        "x", "category", (Input("x", "effect", 0.0, effects=effects),), categories=categories
    )
    network = xlnn.Network([1, 1], ["identity"], weights=[[[1.0, 0.0]]])
    model = xlnn.Model.of(network, Preparation((field,), (Target("y"),)))
    asked = [
        "Aa ",
        "AA",
        "aa",
        "01",
        "TRUE",
        "2.50",
        "25",
        "A.B (C)",
        "axb (c)",
        "SHOP  1199",
        "shop 12",
    ]
    session = onnxruntime.InferenceSession(onnx_model(model).SerializeToString())
    (found,) = session.run(None, {"x": np.array(asked, object)[:, None]})
    assert found[:, 0].tolist() == [2, 1, 1, 3, 3, 4, 0, 5, 0, 1205, 18]
    assert found.tolist() == model.predict(pd.DataFrame({"x": asked})).tolist()


def test_na_is_a_label_among_words_that_are_given_as_categories(tmp_path):
    areas, zips = ["NA", "EU", "SA"], ["10", "20", "NA", "30"]
    rows = [f"{areas[n % 3]},{zips[n % 4]},{100 * (n % 3) + n % 7}.5" for n in range(36)]
    (tmp_path / "t.csv").write_text("\n".join(["area,zip,y", *rows]), "utf-8")
    book, graph = tmp_path / "b.xlsx", tmp_path / "b.onnx"
    xlnn.new(book, data=tmp_path / "t.csv", target="y", category=["area", "zip"])
    model = xlnn.load(book)
    assert [field.categories for field in model.fields] == [("EU", "NA", "SA"), ("10", "20", "30")]

    # No other word shows here that NA is a label, so the model has to know.
    (tmp_path / "asked.csv").write_text("area,zip\nNA,10\nn/a,10\n", "utf-8")
    scored = xlnn.predict(book, tmp_path / "asked.csv")
    assert scored.columns["flag"] == ["", "area is empty"]

    xlnn.export(book, graph)
    asked = {"area": np.array([["NA"], ["n/a"]]), "zip": np.array([["10"], ["10"]])}
    (answers,) = onnxruntime.InferenceSession(graph).run(None, asked)
    np.testing.assert_allclose(answers, scored.predictions)

    sheets = openpyxl.load_workbook(book)
    retype(sheets, "xlnn_PickCase", "NA")
    with open_book(sheets) as opened:
        (cell,) = Names(opened).areas("xlnn_CaseOutputs")
        np.testing.assert_allclose(opened.read(cell).numbers, scored.predictions[:1])
