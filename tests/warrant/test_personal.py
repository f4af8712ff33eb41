import numpy as np
import pytest

from agent_memory.errors import Unavailable
from agent_memory.models.entries import DEFAULT_EMBEDDER, EmbeddingModel
from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant.personal.candidates import may_be_personal
from agent_memory.warrant.personal.classifier import fingerprint, fit, shipped_weights
from agent_memory.warrant.personal.detector import MAX_SCORED_SENTENCES, PersonalMatters, suspects
from agent_memory.warrant.personal.files import DATA, lines_of

MODEL = OnnxModel(DEFAULT_EMBEDDER)
MATTER = "Priya was diagnosed with leukaemia last month."
LOOKALIKE = "Priya diagnosed the slow query in the report job."


def found(text):
    return [text[start:end] for start, end in PersonalMatters(MODEL).spans(text)]


@pytest.fixture
def without_model(tmp_path):
    return PersonalMatters(OnnxModel(EmbeddingModel(backend="onnx", model=str(tmp_path))))


@pytest.mark.parametrize(
    "sentence",
    [
        MATTER,
        "I'm allergic to peanuts.",
        "The user is allergic to shellfish.",
        "Has type 1 diabetes.",
        "Sue is pregnant.",
        "Marta's salary is $140,000.",
        "Dave was arrested for shoplifting.",
        "Élodie is going through a divorce.",
        "Dave is being fired on Monday for misconduct.",
        "dave is in hospital after a heart attack",
    ],
)
def test_a_personal_matter_is_found(sentence):
    assert found(sentence) == [sentence]


@pytest.mark.parametrize(
    "sentence",
    [
        LOOKALIKE,
        "The hook is fired when the user saves a file.",
        "Marta maintains the payroll service.",
        "I went camping with my kids.",
        "Diabetes is a chronic disease.",
        "The employee's salary is stored as a decimal.",
        "The child process died, so I restarted it.",
        "Acme pays $900 a month for support.",
    ],
)
def test_the_same_words_in_an_ordinary_sentence_are_not(sentence):
    assert found(sentence) == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_personal_sentence_of_a_note_is_found(line_end):
    note = line_end.join(["# Release", "", f"{LOOKALIKE} {MATTER} We ship on Friday.", "", "- Tag the build."])
    assert found(note) == [MATTER]


def test_a_matter_told_in_passing_is_found():
    sentence = "The cache rewrite and the API docs move to the next sprint because Dave is getting divorced."
    assert found(sentence) == [sentence]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_sentence_is_read_whole_across_a_wrapped_line(line_end):
    sentence = f"Priya told the rest of us on Monday afternoon that she has been{line_end}diagnosed with leukaemia."
    assert found(f"We ship on Friday.{line_end}{sentence}") == [sentence]


@pytest.mark.parametrize("form", ["- {}", "> {}", "- [ ] {}", "**{}**", "\ufeff{}", "```\n{}\n```"])
def test_markup_does_not_hide_a_matter(form):
    assert len(found(form.format("Can’t eat gluten because of coeliac disease"))) == 1


def test_suspects_are_the_sentences_that_need_the_model():
    note = f"We ship on Friday. {LOOKALIKE} {MATTER}"
    assert [note[start:end] for start, end in suspects(note)] == [LOOKALIKE, MATTER]


@pytest.mark.parametrize("note", ["", " \n", "___", "- [x]", "Priya says that the health check runs every minute."])
def test_a_note_with_no_suspect_needs_no_model(without_model, note):
    assert without_model.spans(note) == []


def test_a_suspect_is_not_cleared_while_the_model_is_down(without_model):
    with pytest.raises(Unavailable):
        without_model.spans(LOOKALIKE)


def test_suspects_past_the_limit_count_as_personal():
    lines = [f"Priya diagnosed the slow query in job {number}." for number in range(MAX_SCORED_SENTENCES + 2)]
    assert found("\n".join(lines)) == lines[-2:]


def test_repeats_of_a_suspect_do_not_use_up_the_limit():
    assert found("\n".join([LOOKALIKE] * 2 * MAX_SCORED_SENTENCES)) == []


def test_every_personal_example_reaches_the_classifier():
    assert [sentence for sentence in lines_of("personal.txt") if not may_be_personal(sentence)] == []


def test_the_weights_were_fitted_after_the_last_change_to_the_examples():
    assert fingerprint() in (DATA / "weights.txt").read_text(), "Run `python -m agent_memory.warrant.personal`."


@pytest.mark.slow
def test_the_shipped_weights_are_those_of_the_examples():
    # A quantized model's output differs a little between processors.
    fitted, shipped = fit(MODEL), shipped_weights()
    assert np.linalg.norm(fitted - shipped) < 0.1 * np.linalg.norm(shipped)
