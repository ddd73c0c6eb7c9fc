"""However a learner spells a formula, a right sheet passes and a planted mistake is named."""

import pytest
from openpyxl.workbook.defined_name import DefinedName

import xlnn
from tests.auditing.coursework import table
from tests.auditing.test_unnamed import book_of, causes

SLOPES = {"sigmoid": "{y}*(1-{y})", "tanh": "1-{y}^2", "relu": "IF({n}>0,1,0)"}
SLOPES["leaky-relu"] = "IF({n}>0,1,0.01)"
USUAL = {"net": "{u}*{a}+{v}*{b}+{c}", "output": "1/(1+EXP(-{n}))", "slope": SLOPES["sigmoid"]}
USUAL |= {"error": "{t}-{y}", "loss": "(#)^2/2", "update": "@+$B$1*#"}

# A semicolon starts a new cell, and {p} is the cell before.
OUTPUTS = {
    "sigmoid": """+1/(1+EXP(-1*{n})) (1+EXP({n}*-1))^-1 POWER(1+POWER(EXP(1),-{n}),-1)
        1/(1+EXP(1)^-{n}) 1/(1+1/EXP({n})) 0.5*(1+TANH({n}/2)) 50%+50%*TANH(0.5*{n})
        1*(1/(1+EXP(0-{n}))) 1-1/(1+EXP({n})) 1/(1+EXP({n}));1-{p} EXP(-{n});1+{p};1/{p}
        -{n};EXP({p});(1+{p})^(-1) EXP({n});{p}/({p}+1) 1/(1+EXP(-{n}));+{p} 1/(1+euler^(-{n}))
        1/(1+EXP(-{n}));{p}*100% TANH({n}/2);({p}+1)/2 IF({n}<-30,0,1/SUM(1,EXP(-{n})))
        TRUNC(1/(1+EXP(-{n})),4) _xlfn.LET(_xlpm.z,{n},_xlpm.e,EXP(-_xlpm.z),1/(1+_xlpm.e))
        1/(1+POWER(1/euler,{n})) 1/(1+EXP(-MEDIAN(-50,{n},50)))
        IF(ISBLANK({n}),"",1/(1+EXP(-{n})))""",
    "tanh": """SINH({n})/COSH({n}) 2*(1/(1+EXP(-2*{n})))-1 1/(1+EXP(-2*{n}));2*{p}-1
        EXP(2*{n});({p}-1)/({p}+1) (EXP({n})-EXP(-{n}))/(EXP({n})+EXP(-{n})) -TANH(-{n})
        2/(1+EXP(-({n}+{n})))-1""",
    "relu": """({n}+ABS({n}))/2 ABS({n});({n}+{p})/2 {n}*({n}>0) IF({n}<=0,0,{n}) -MIN(0,-{n})
        --({n}>0);{p}*{n} 0.5*{n}+0.5*ABS({n}) {n}*GESTEP({n}) {n}*NOT({n}<0)
        _xlfn.IFS(AND({n}>0,TRUE),{n},TRUE,0) {n}*INT({n}>0)""",
    "leaky-relu": "MAX(0,{n});{p}+1%*MIN(0,{n})",
}
OTHERS = {
    "net": """+{c}+({a}*{u})+({b}*{v}) SUM(PRODUCT({u},{a}),PRODUCT({v},{b}),{c})
        0+1*{u}*{a}+{v}*1*{b}+1*{c} {u}*{a}-(-{v})*{b}-{c}*(-1) ({u}*{a}+{v}*{b})/1+{c}^1
        {u}*{a};{p}+{v}*{b};{p}+{c} {u}*{a}+{v}*{b}+{c};{p}*1 SUMPRODUCT({u}:{v}*{a}:{b})+{c}""",
    "slope": "{y}-{y}^2 -1*{y}*({y}-1) EXP(-{n})/POWER(1+EXP(-{n}),2) SECH({n}/2)^2/4",
    "error": """-({y}-{t}) -1*{y}+{t} SUM({t},{y}*-1) 1*{t}-1*{y} 0-{y}+{t} {y}-{t};-{p}
        -{y};{t}+{p}""",
    "loss": """(#)*0.5*(#) (#)/2*(#) PRODUCT(50%,#,#) SUMSQ(#)/2 ABS(#)^2 POWER(-(#),2)
        #;{p}*{p}/2 #;SUMPRODUCT({p},{p}) (#)^(1+1)""",
    "update": """+@+#*rate SUM(@,PRODUCT($B$1,#)) @-(-1)*$B$1*# -(-$B$1*#-@) (@+$B$1*#)*1
        1*@+50%*# #/2+@ -1*(-@)+$B$1*# (2*@+#)/2 @*(1-$B$1*$B$2/100)+$B$1*#
        IF(ABS(#)<0.01,@,@+$B$1*#) IF($B$2=1,0.5,@+$B$1*#)""",
}
SPELLINGS = [
    {"output": text, "slope": SLOPES[name]}
    for name, texts in OUTPUTS.items()
    for text in texts.split()
] + [{part: text} for part, texts in OTHERS.items() for text in texts.split()]

# An activation with a gain or a leak of the sheet's own, and its slope.
OWN = {
    "1/(1+EXP(-2*{n}))": "2*{y}*(1-{y})",
    "1/(1+EXP(-{n}/$B$2))": "{y}*(1-{y})/$B$2",
    "2/(1+EXP(-{n}))-1": "0.5*(1+{y})*(1-{y})",
    "IF({n}>0,{n},0.1*{n})": "IF({n}>0,1,0.1)",
    "MAX({n},$B$1*{n})": "IF({n}>0,1,$B$1)",
}
SPELLINGS += [{"output": output, "slope": slope} for output, slope in OWN.items()]


def sheet(spelling, miss="{t}-{y}", path="v3"):
    """Return two updates of 2-2-1, and its columns by name."""
    spelt, columns = USUAL | spelling, {"x1": 0.4, "x2": 0.7, "t": 0.9}

    def put(name, text, **names):
        steps = text.split(";")
        for n, step in enumerate(steps, 1):
            for short, full in (names | {"p": f"{name}_{n - 1}"}).items():
                step = step.replace(f"{{{short}}}", f"{{{full}}}")
            columns[name if n == len(steps) else f"{name}_{n}"] = step

    fed = {1: ("x1", "x2"), 2: ("x1", "x2"), 3: ("y1", "y2")}
    for h in fed:
        for i, w in enumerate("uvc"):
            update = spelt["update"].replace("@", f"{{{w}{h}-}}").replace("#", f"{{g{w}{h}-}}")
            columns[f"{w}{h}"] = round(0.91 - 0.13 * h - 0.07 * i, 2), update
    for h, (a, b) in fed.items():
        put(f"n{h}", spelt["net"], a=a, b=b, u=f"u{h}", v=f"v{h}", c=f"c{h}")
        put(f"y{h}", spelt["output"], n=f"n{h}")
        put(f"s{h}", spelt["slope"], n=f"n{h}", y=f"y{h}")
        if h == 2:  # side by side, for a range
            columns |= {name: columns.pop(name) for name in ("y1", "y2")}
    put("e", spelt["error"], y="y3")
    put("E", spelt["loss"].replace("#", miss), y="y3")
    columns |= {"d3": "{e}*{s3}", "d1": "{d3}*{u3}*{s1}", "d2": f"{{d3}}*{{{path}}}*{{s2}}"}
    for h, (a, b) in fed.items():
        columns |= {f"gu{h}": f"{{d{h}}}*{{{a}}}", f"gv{h}": f"{{d{h}}}*{{{b}}}"}
        columns[f"gc{h}"] = f"{{d{h}}}"
    book = book_of({"B1": 0.5, "B2": 2.71828} | table(columns, 2))
    for name, cell in (("rate", "$B$1"), ("euler", "$B$2")):
        book.defined_names[name] = DefinedName(name, attr_text=f"netA!{cell}")
    return book


def accused(book):
    """Return the headings of the cells that are named as mistakes."""
    result = xlnn.audit(book)
    assert (result.layers, result.updates) == ((2, 2, 1), 2)
    return {book["netA"].cell(5, book["netA"][cell].column).value for cell, _ in causes(result)}


@pytest.mark.parametrize("spelling", SPELLINGS, ids=lambda each: next(iter(each.values())))
def test_a_spelling_changes_no_verdict(spelling):
    assert accused(sheet(spelling)) == set()
    loss = "E_1" if ";" in spelling.get("loss", "") else "E"
    assert accused(sheet(spelling, miss="{t}+{y}", path="u3")) == {"d2", loss}


@pytest.mark.parametrize("output", ["ATAN({n})", "{n}/(1+ABS({n}))", "squash({n})"])
def test_a_network_with_an_unknown_activation_is_not_said_to_be_none(output):
    with pytest.raises(xlnn.Refusal, match="no one activation"):
        xlnn.audit(sheet({"output": output}))


def test_a_network_with_an_unknown_net_is_not_said_to_be_none():
    with pytest.raises(xlnn.Refusal, match="looks like a neuron"):
        xlnn.audit(sheet({"net": "{u}*{a}+{v}*{b}+SUBTOTAL(9,{c})"}))


def test_a_gain_is_not_adopted(tmp_path):
    sheet({"output": "1/(1+EXP(-2*{n}))", "slope": "2*{y}*(1-{y})"}).save(tmp_path / "gain.xlsx")
    with pytest.raises(xlnn.Refusal, match="gain or a leak"):
        xlnn.adopt(tmp_path / "gain.xlsx")
