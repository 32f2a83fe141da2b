"""The public collections that download and convert themselves, from pinned commits."""

from functools import partial

from rankshap.datasets.published import convert
from rankshap.datasets.published.download import Published

_BM25_RUNS = "castorini/rank_llm_data/3506f981b25db886390e23025be96052cc0fae57/retrieve_results/BM25"
_QRELS = "castorini/anserini-tools/5b819c1a45c8a0a3ec9426f476694f44a29dfaf3/qrels"
_CLASSICS = "fbergh/IR_Project/5fba42ddeb3de68c55f90074f747c32aa8d547fb/data"
_LETOR = "hurshprasad/active-learning-elo-letor/e4ec1f3a8aaec7de220ee6981bb3de9ef4e45999/data/MQ2008"

_DL_CREDIT = (
    "TREC Deep Learning {year}. MS MARCO passages by Microsoft, judgments by NIST's assessors, "
    "BM25 run by the Castorini group."
)
_MS_MARCO_TERMS = "MS MARCO is for non-commercial research only. The judgments are public."
_RESEARCH_TERMS = "for research."

DL19 = Published(
    "dl19",
    credit=_DL_CREDIT.format(year=2019),
    terms=_MS_MARCO_TERMS,
    upstream={
        f"{_BM25_RUNS}/retrieve_results_dl19_top100.json": (
            "4f3e4aba8bb68c1b38405da010f44537f31d3b5fff7088ef97c03caed1076674"
        ),
        f"{_QRELS}/qrels.dl19-passage.txt": "8a1f10d550732e4cd91d7fc49846a3784de4040972f583e69285a88f3c5fee92",
    },
    convert=partial(convert.deep_learning_track, "dl19"),
    holds=("docs.jsonl", "queries.tsv", "run.txt", "qrels.txt", "statistics.json"),
    queries=43,
)

DL20 = Published(
    "dl20",
    credit=_DL_CREDIT.format(year=2020),
    terms=_MS_MARCO_TERMS,
    upstream={
        f"{_BM25_RUNS}/retrieve_results_dl20_top100.json": (
            "68b0ea4515ea022de921d54d5a53b4e93ed2f2993d350323c3173e47f3cea9f0"
        ),
        f"{_QRELS}/qrels.dl20-passage.txt": "60d4c34561f9687f8f73e0a752ba80ab80159b3e9c1bedd0a351f747ed6f5684",
    },
    convert=partial(convert.deep_learning_track, "dl20"),
    holds=("docs.jsonl", "queries.tsv", "run.txt", "qrels.txt", "statistics.json"),
    queries=54,
)

TIME = Published(
    "time",
    credit="the TIME test collection, articles of TIME magazine from 1963.",
    terms=_RESEARCH_TERMS,
    upstream={
        f"{_CLASSICS}/time/TIME.ALL": "b8ae908cff6f1d5d1ed77958accc2b890c6a94ab2d15748af80c2b2ac7466ab6",
        f"{_CLASSICS}/time/TIME.QUE": "4c6d7ce94f51fdff805f8fd0773bb98cf3e7868521bab544a047a5a1935dbda6",
    },
    convert=convert.time,
    holds=("docs.jsonl", "queries.tsv"),
    queries=83,
)

CRANFIELD = Published(
    "cranfield",
    credit="the Cranfield test collection, made and judged by Cleverdon's team.",
    terms=_RESEARCH_TERMS,
    upstream={
        f"{_CLASSICS}/cran/cran.all.1400": "b234544b6ceccd131520df4a3cb6d42aee6576eb577933d047e722bbfe7b0b09",
        f"{_CLASSICS}/cran/cran.qry": "99578ceb88941ef89c14faf7c63c23776a376d8fba319b990f01d0c601d8b03f",
        f"{_CLASSICS}/cran/cranqrel": "92e54b58dac0b980152178f350d892fae66c8a239b8a11715b835fb8d2f6bc0e",
    },
    convert=convert.cranfield,
    holds=("docs.jsonl", "queries.tsv", "qrels.txt"),
    queries=225,
)

MQ2008 = Published(
    "mq2008",
    credit="LETOR 4.0 MQ2008 by Qin and Liu, Microsoft Research, with judgments from the TREC Million Query track.",
    terms=_RESEARCH_TERMS,
    upstream={
        f"{_LETOR}/S1.txt": "f754c61c4a5e2a14b330af767f12d1e88bab336219ae4f6f91a774f8f68b078e",
        f"{_LETOR}/S2.txt": "2104c4f23f0119e0b0726bd80d1170822f37f63639879b0cf8fb43a301517903",
        f"{_LETOR}/S3.txt": "ec7a1b9db068aa6d5e8c4d42d5f7b2a727543b9c1f79c30bed746568fb87ed03",
        f"{_LETOR}/S4.txt": "971ab752d71d7b019c1c512d7ba4a05b1198bdeeda57a10dd69c62f3ac47dbb9",
        f"{_LETOR}/S5.txt": "ce33aa98a1cc42847008f2d4280c30a52b6c8491206893cbc97e412ccb97426b",
    },
    convert=convert.mq2008,
    holds=convert.MQ2008_PARTS,
    queries=784,
)
