import pytest

from kpgan_jax import KpganError, evaluate
from kpgan_jax.evaluation.terms import term_phrase


def test_other_numbers_and_symbols_score_0_where_chan_folds_them(scored):
    case = "We study IL-6, C++ and type 2 diabetes.", ["IL-6;C++;type 2 diabetes"], "IL-2;C#;type 1 diabetes"
    assert scored(*case)["all"]["f1@m"] == 1
    report = scored(*case, protocol="exact")
    assert not any(value for name, value in report["all"].items() if "@" in name)
    assert (report["present"]["gold"], report["absent"]["predicted"]) == (3, 3)
    assert report["signature"].startswith("protocol:exact|")


@pytest.mark.parametrize(
    ("gold", "other"),
    [
        ("GPT-4", "GPT-2"),
        ("GPT-3.5", "GPT-3"),
        ("C++", "C"),
        ("C++11", "C11"),
        ("C#", "C++"),
        (".NET", "NET"),
        ("IEEE 802.11s", "IEEE 802.11"),
        ("A* search", "A search"),
        ("CD4+ cells", "CD4- cells"),
        ("CD4− cells", "CD4 cells"),
        ("storage at −80 °C", "storage at 80 °C"),
        ("(+)-catechin", "(-)-catechin"),
        ("1,3-butadiene", "1,2-butadiene"),
        ("R&D", "R D"),
        ("TNF-α", "TNF-β"),
        ("poly(lactic acid)", "poly(glycolic acid)"),
        ("poly (lactic acid)", "poly (glycolic acid)"),
        ("iron (III) oxide", "iron (II) oxide"),
        ("influenza A (H1N1)", "influenza A (H5N1)"),
    ],
)
def test_terms_are_told_apart_in_matching_and_in_presence(scored, gold, other):
    report = scored(f"On ({gold}), and {gold}.", [[gold]], f"{other};{gold}", protocol="exact")
    assert (report["present"]["f1@m"], report["absent"]["predicted"]) == (1, 1)


def test_part_of_a_term_does_not_cover_it_in_alpha_ndcg(scored):
    assert scored("C++", ["C++"], "C", protocol="exact")["all"]["alpha_ndcg@5"] == 0


@pytest.mark.parametrize(
    ("gold", "same"),
    [
        ("GPT-4", "gpt 4"),
        ("COVID-19 vaccines", "Covid–19 vaccine."),
        ("CO₂ capture", "CO2 capture"),
        ("Ca²⁺ channels", "Ca2+ channel"),
        ("CD4+CD25+ cells", "CD4+ CD25+ cells"),
        ("Alzheimer’s disease", "Alzheimer's disease"),
        ("support vector machine (SVM)", "support vector machines"),
        ("interleukin-6 (IL-6)", "interleukin 6"),
        ("iron (III) oxide", "iron(iii) oxide"),
        ("CO<sub>2</sub> in R&amp;D", "CO2 in R&D"),
        ("$k$-means clustering", "k-means clustering"),
        ("Java™ programs*", "java program"),
    ],
)
def test_spellings_of_one_term_match(scored, gold, same):
    assert scored(f"We study {gold}.", [[gold]], same, protocol="exact")["present"]["f1@m"] == 1


def test_a_placeholder_stays_whole():
    assert term_phrase("<unk> search") == ("<unk>", "search")


def test_tokenised_data_is_refused(write):
    write("toy_trg.txt", "gpt <digit>\n")
    with pytest.raises(KpganError, match="toy_src.txt: protocol=exact needs raw text"):
        evaluate(write("toy_src.txt", "on gpt <digit>\n"), protocol="exact")


@pytest.mark.parametrize("protocol", ["chan", "exact"])
def test_chinese_is_matched_by_characters(protocol):
    paper = {"text": "本文用BERT做命名实体识别。", "keyphrases": ["命名实体识别", "BERT", "深度学习"]}
    (report,) = evaluate([paper], predictions=[["命名 实体 识别", "bert", "实体"]], protocol=protocol)
    assert (report["present"]["precision@m"], report["present"]["recall@m"]) == (pytest.approx(2 / 3), 1)
