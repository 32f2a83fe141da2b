"""Tiny random checkpoints with the architectures and file layouts of the paper's rankers."""

import io

import peft
import sentence_transformers as st
import sentencepiece
import tokenizers
import torch
import transformers as hf
from sentence_transformers.sentence_transformer import modules
from sentence_transformers.sparse_encoder import modules as sparse_modules

from rankshap.datasets import open_source

SIZES = {
    "vocab_size": 600,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
    "initializer_range": 0.3,
}
PAIR_TEMPLATE = (
    "Does it answer? {% for turn in messages %}{{ 'Document' if turn.role == 'document' else 'Query' }}: "
    "{{ turn.content }} {% endfor %}Relevant:"
)


def _corpus():
    prompts = [
        "Query: Document: Relevant: true false Yes No yes no query: document: Passage: Does the passage answer?"
    ] * 200
    return [text for _, text in open_source({"name": "embedded"}).iter_documents()] + prompts


def _wordpiece():
    core = tokenizers.BertWordPieceTokenizer()
    core.train_from_iterator(_corpus(), vocab_size=600, show_progress=False)
    return hf.BertTokenizer(vocab=core.get_vocab(), model_max_length=512)


def _sentencepiece(single, pair, **specials):
    core = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    marks = ["<pad>", "</s>", "<unk>", "<s>"]
    core.train_from_iterator(
        _corpus(), tokenizers.trainers.BpeTrainer(vocab_size=600, special_tokens=marks, show_progress=False)
    )
    core.post_processor = tokenizers.processors.TemplateProcessing(single, pair, [("</s>", 1), ("<s>", 3)])
    inputs = ["input_ids", "attention_mask"]
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="</s>", unk_token="<unk>", model_input_names=inputs, **specials
    )


def write_checkpoints(folder):
    torch.manual_seed(0)
    t5 = hf.T5Config(vocab_size=600, d_model=32, d_kv=8, d_ff=64, num_layers=2, num_heads=4, decoder_start_token_id=0)
    # Like Llama 2's, this tokenizer has no pad token and pads on the left.
    llama_tokens = _sentencepiece("<s> $A", "<s> $A <s> $B", bos_token="<s>", padding_side="left")
    for name, model, tokenizer in [
        ("bert", hf.BertForSequenceClassification(hf.BertConfig(num_labels=2, **SIZES)), _wordpiece()),
        (
            "electra",
            hf.ElectraForSequenceClassification(hf.ElectraConfig(num_labels=1, embedding_size=32, **SIZES)),
            _wordpiece(),
        ),
        ("encoder", hf.BertModel(hf.BertConfig(**SIZES)), _wordpiece()),
        ("t5", hf.T5ForConditionalGeneration(t5), _sentencepiece("$A </s>", "$A </s> $B </s>", pad_token="<pad>")),
        ("llama", hf.LlamaForCausalLM(hf.LlamaConfig(pad_token_id=None, **SIZES)), llama_tokens),
    ]:
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    base = hf.AutoModelForSequenceClassification.from_pretrained(folder / "llama", num_labels=1)
    lora = peft.LoraConfig(task_type="SEQ_CLS", r=2, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    peft.get_peft_model(base, lora).save_pretrained(folder / "adapter")
    return {path.name: str(path) for path in folder.iterdir()}


def write_other_kinds(folder, checkpoints):
    """The kinds of model that sentence-transformers loads, and the architectures that have a quirk."""
    torch.manual_seed(0)
    words = hf.AutoTokenizer.from_pretrained(checkpoints["bert"])

    def save(name, model, tokenizer):
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
        return str(folder / name)

    def classifier(*labels):
        return hf.BertForSequenceClassification(hf.BertConfig(id2label=dict(enumerate(labels)), **SIZES))

    def encoder(**options):
        return modules.Transformer(checkpoints["encoder"], **options)

    save("sentiment", classifier("NEGATIVE", "POSITIVE"), words)
    save("reversed", classifier("Relevant", "Not relevant"), words)
    save("half", classifier("LABEL_0").half(), words)
    templated = hf.AutoTokenizer.from_pretrained(checkpoints["bert"], chat_template=PAIR_TEMPLATE)
    save("templated", classifier("LABEL_0"), templated)
    # Its tokenizer states no limit, and its 66 positions serve 64 tokens.
    roberta = hf.RobertaConfig(num_labels=1, max_position_embeddings=66, pad_token_id=1, **SIZES)
    pieces = _sentencepiece("<s> $A <s>", "<s> $A <s> $B <s>", pad_token="</s>")
    save("roberta", hf.RobertaForSequenceClassification(roberta), pieces)
    # It pads with the token that ends each pair, so its own forward pass scores the token before that.
    ending = _sentencepiece("$A </s>", "<s> $A $B </s>", pad_token="</s>")
    save("decoder", hf.LlamaForSequenceClassification(hf.LlamaConfig(num_labels=1, pad_token_id=1, **SIZES)), ending)

    causal = _sentencepiece("<s> $A", "<s> $A <s> $B", pad_token="<pad>")
    gemma = hf.Gemma2Config(head_dim=8, num_key_value_heads=2, final_logit_softcapping=2.0, **SIZES)
    save("capped", hf.Gemma2ForCausalLM(gemma), causal)
    phi = hf.PhiForCausalLM(hf.PhiConfig(**SIZES))
    torch.nn.init.normal_(phi.lm_head.bias)
    save("biased", phi, causal)
    causal.add_tokens(["yes", "no"])
    causal.chat_template = PAIR_TEMPLATE
    qwen = hf.Qwen3Config(head_dim=8, num_key_value_heads=2, **SIZES | {"vocab_size": len(causal)})
    save("generative", hf.Qwen3ForCausalLM(qwen), causal)

    masked = save("splade", hf.BertForMaskedLM(hf.BertConfig(**SIZES)), words)
    pooling = modules.Pooling(32)
    head = modules.Dense(32, 1, activation_function=None, module_output_name="scores")
    routes = modules.Router.for_query_document(
        [encoder(max_seq_length=8), pooling, modules.Dense(32, 32)], [encoder(max_seq_length=64), pooling]
    )
    sparse_routes = modules.Router.for_query_document(
        [sparse_modules.SparseStaticEmbedding(words)], list(st.SparseEncoder(masked))
    )
    for name, model in {
        "prompt": st.CrossEncoder(checkpoints["electra"], prompts={"q": "price of "}, default_prompt_name="q"),
        "pooled": st.CrossEncoder(modules=[encoder(), pooling, head]),
        "dense": st.SentenceTransformer(
            modules=[encoder(), modules.Pooling(32, include_prompt=False)],
            prompts={"query": "query: ", "document": "passage: "},
            similarity_fn_name="dot",
        ),
        "plain-dense": st.SentenceTransformer(
            modules=[encoder(), modules.Pooling(32, "cls"), modules.Dense(32, 16)], prompts={"query": "query: "}
        ),
        "e5-small": st.SentenceTransformer(checkpoints["encoder"]),
        "routed": st.SentenceTransformer(modules=[routes]),
        "static": st.SentenceTransformer(modules=[modules.StaticEmbedding(words, embedding_dim=16)]),
        "sparse": st.SparseEncoder(masked),
        "sparse-routed": st.SparseEncoder(modules=[sparse_routes]),
        "multi-vector": st.MultiVectorEncoder(checkpoints["encoder"]),
    }.items():
        model.save_pretrained(str(folder / name), create_model_card=False)

    hf.AutoModelForSeq2SeqLM.from_pretrained(checkpoints["t5"]).save_pretrained(folder / "spiece")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_corpus()),
        model_writer=(written := io.BytesIO()),
        vocab_size=400,
        user_defined_symbols=["▁true", "▁false"],
        minloglevel=2,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
    )
    (folder / "spiece" / "spiece.model").write_bytes(written.getvalue())
    return checkpoints | {path.name: str(path) for path in folder.iterdir()}
