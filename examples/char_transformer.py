"""A small transformer that learns to write, a character at a time, like Python's own manual."""

import argparse
import re
from pathlib import Path

import minigrad
from minigrad import nn, optim
from minigrad.nn import functional as F

CONTEXT = 48  # how many characters the model sees
WIDTH = 64  # numbers for each character
HEADS = 4
LAYERS = 2


class Block(nn.Module):
    """Each position gathers from those before it (attention), then works on that alone (MLP)."""

    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):  # (batch, time, WIDTH)
        batch, time, _ = x.shape
        parts = self.query_key_value(self.norm(x)).view(batch, time, 3, HEADS, -1)
        query, key, value = parts.permute(2, 0, 3, 1, 4)  # each (batch, HEADS, time, WIDTH / HEADS)
        gathered = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge(gathered.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self, alphabet_size):
        super().__init__()
        self.characters = nn.Embedding(alphabet_size, WIDTH)
        self.positions = nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.output = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, alphabet_size))

    def forward(self, codes):
        """For each position of (batch, time), the logits of the character that comes next."""
        x = self.characters(codes) + self.positions(minigrad.arange(codes.shape[1]))
        return self.output(self.blocks(x))


def loss_on(model, codes, batch_size):
    """The loss on random stretches of the text. The targets are the inputs, moved on by one."""
    starts = minigrad.randint(len(codes) - CONTEXT, (batch_size, 1))
    stretches = codes[starts + minigrad.arange(CONTEXT + 1)]
    return F.cross_entropy(model(stretches[:, :-1]).flatten(0, 1), stretches[:, 1:].flatten())


@minigrad.no_grad()
def write(model, codes, length, temperature=0.7):
    for _ in range(length):
        logits = model(codes[None, -CONTEXT:])[0, -1]
        codes = minigrad.cat([codes, minigrad.multinomial((logits / temperature).softmax(0), 1)])
    return codes


def python_manual():
    """The pages behind `help("for")`, which come with Python."""
    from pydoc_data.topics import topics

    return re.sub(r"\s+", " ", re.sub(r"[^ -~\n]|[-=*+|]{3,}", "", " ".join(topics.values())))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="learn from this UTF-8 file instead")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--quick", action="store_true", help="a few small steps")
    args = parser.parse_args()
    steps, batch_size, length = (20, 8, 20) if args.quick else (args.steps, 32, 400)

    text = args.text.read_text("utf-8", errors="replace") if args.text else python_manual()
    if len(text) < 20 * CONTEXT:
        parser.error(f"the text has {len(text)} characters, but needs at least {20 * CONTEXT}")
    alphabet = sorted(set(text))
    code_of = {character: code for code, character in enumerate(alphabet)}
    codes = minigrad.tensor([code_of[character] for character in text])
    train_codes, held_out = codes[: len(text) * 9 // 10], codes[len(text) * 9 // 10 :]

    minigrad.manual_seed(0)
    model = Transformer(len(alphabet))
    optimizer = optim.AdamW(model.parameters(), lr=5e-3)
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        loss_on(model, train_codes, batch_size).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step in (1, steps) or step % 200 == 0:
            with minigrad.no_grad():
                print(f"step {step}: held-out loss {loss_on(model, held_out, 4 * batch_size):.4f}")
    print("".join(alphabet[code] for code in write(model, held_out[:1], length).tolist()))


if __name__ == "__main__":
    main()
