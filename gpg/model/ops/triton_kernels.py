"""The sums over the vocabulary in Triton. A block of logits lives in registers, and never reaches memory.

The scheme is FlashAttention's, with the table as both keys and values. `kernel_twins` says what each kernel
computes, and `launches` how it is started. Every tensor is contiguous.

A block has ROWS queries and TOKENS rows of the table. Its sizes must be powers of two, so the gradients'
kernels hold an embedding as HEAD + TAIL columns, such as 256 + 64. The others walk it in steps of STEP.
No size that varies is compiled in, so the build that was checked is the one that runs.
"""

import triton
import triton.language as tl

# The running maximum before any logit. Minus infinity would give NaN in a block that has no token.
LOWEST = tl.constexpr(-1e30)


@triton.jit
def _places(rows: tl.tensor, start: tl.tensor, SIZE: tl.constexpr, WIDTH: tl.constexpr) -> tl.tensor:
    return rows.to(tl.int64)[:, None] * WIDTH + start + tl.arange(0, SIZE)[None, :]


@triton.jit
def _load(
    matrix: tl.tensor,
    rows: tl.tensor,
    real: tl.tensor,
    start: tl.tensor,
    SIZE: tl.constexpr,
    WIDTH: tl.constexpr,
) -> tl.tensor:
    """SIZE columns of these rows, and zeros for those that are not real."""
    return tl.load(matrix + _places(rows, start, SIZE, WIDTH), mask=real[:, None], other=0.0)


@triton.jit
def _inner_products(
    left: tl.tensor,
    left_rows: tl.tensor,
    left_real: tl.tensor,
    right: tl.tensor,
    right_rows: tl.tensor,
    right_real: tl.tensor,
    WIDTH: tl.constexpr,
    STEP: tl.constexpr,
) -> tl.tensor:
    products = tl.zeros([left_rows.shape[0], right_rows.shape[0]], tl.float32)
    for start in range(0, WIDTH, STEP):
        ours = _load(left, left_rows, left_real, start, STEP, WIDTH)
        theirs = _load(right, right_rows, right_real, start, STEP, WIDTH)
        if ours.dtype == tl.float32:
            # Three TF32 products on the tensor cores have about the precision of one in float32.
            products = tl.dot(ours, tl.trans(theirs), products, input_precision="tf32x3")
        else:
            products = tl.dot(ours, tl.trans(theirs), products)
    return products


@triton.jit(do_not_specialize=["height", "vocabulary", "span"])
def log_sums(
    queries: tl.tensor,
    table: tl.tensor,
    left_out: tl.tensor,
    count: tl.tensor,
    sums: tl.tensor,
    height: tl.tensor,
    vocabulary: tl.tensor,
    span: tl.tensor,
    WIDTH: tl.constexpr,
    STEP: tl.constexpr,
    ROWS: tl.constexpr,
    TOKENS: tl.constexpr,
) -> None:
    """One block of rows against one span of the table. `sums` is (spans, height)."""
    first, part = tl.program_id(0) * ROWS, tl.program_id(1)
    if first < tl.load(count):
        rows = first + tl.arange(0, ROWS)
        real = rows < tl.load(count)
        skipped = tl.load(left_out + rows, mask=real, other=-1)
        peak, total = tl.full([ROWS], LOWEST, tl.float32), tl.zeros([ROWS], tl.float32)
        for start in range(part * span, tl.minimum((part + 1) * span, vocabulary), TOKENS):
            tokens = start + tl.arange(0, TOKENS)
            known = tokens < vocabulary
            logits = _inner_products(queries, rows, real, table, tokens, known, WIDTH, STEP)
            logits = tl.where(known[None, :] & (tokens[None, :] != skipped[:, None]), logits, float("-inf"))
            higher = tl.maximum(peak, tl.max(logits, 1))
            total = total * tl.exp(peak - higher) + tl.sum(tl.exp(logits - higher[:, None]), 1)
            peak = higher
        tl.store(sums + part * height + rows, peak + tl.log(total), mask=real)


@triton.jit(do_not_specialize=["height", "vocabulary", "span"])
def log_sums_and_means(
    queries: tl.tensor,
    table: tl.tensor,
    left_out: tl.tensor,
    count: tl.tensor,
    sums: tl.tensor,
    means: tl.tensor,
    height: tl.tensor,
    vocabulary: tl.tensor,
    span: tl.tensor,
    HEAD: tl.constexpr,
    TAIL: tl.constexpr,
    ROWS: tl.constexpr,
    TOKENS: tl.constexpr,
) -> None:
    """As `log_sums`. `means` is (spans, height, HEAD + TAIL)."""
    WIDTH: tl.constexpr = HEAD + TAIL
    first, part = tl.program_id(0) * ROWS, tl.program_id(1)
    if first < tl.load(count):
        rows = first + tl.arange(0, ROWS)
        real = rows < tl.load(count)
        skipped = tl.load(left_out + rows, mask=real, other=-1)
        peak, total = tl.full([ROWS], LOWEST, tl.float32), tl.zeros([ROWS], tl.float32)
        query_head, mean_head = _load(queries, rows, real, 0, HEAD, WIDTH), tl.zeros([ROWS, HEAD], tl.float32)
        if TAIL:
            query_tail = _load(queries, rows, real, HEAD, TAIL, WIDTH)
            mean_tail = tl.zeros([ROWS, TAIL], tl.float32)
        for start in range(part * span, tl.minimum((part + 1) * span, vocabulary), TOKENS):
            tokens = start + tl.arange(0, TOKENS)
            known = tokens < vocabulary
            head = _load(table, tokens, known, 0, HEAD, WIDTH)
            logits = tl.dot(query_head, tl.trans(head))
            if TAIL:
                tail = _load(table, tokens, known, HEAD, TAIL, WIDTH)
                logits = tl.dot(query_tail, tl.trans(tail), logits)
            logits = tl.where(known[None, :] & (tokens[None, :] != skipped[:, None]), logits, float("-inf"))
            higher = tl.maximum(peak, tl.max(logits, 1))
            exps, shrink = tl.exp(logits - higher[:, None]), tl.exp(peak - higher)
            peak, total = higher, total * shrink + tl.sum(exps, 1)
            mean_head = tl.dot(exps.to(head.dtype), head, mean_head * shrink[:, None])
            if TAIL:
                mean_tail = tl.dot(exps.to(head.dtype), tail, mean_tail * shrink[:, None])
        rows += part * height
        tl.store(sums + rows, peak + tl.log(total), mask=real)
        # The largest logit adds 1 to the total, which is less only if the span's one token was left out.
        scale = 1 / tl.maximum(total, 0.5)[:, None]
        tl.store(means + _places(rows, 0, HEAD, WIDTH), mean_head * scale, mask=real[:, None])
        if TAIL:
            tl.store(means + _places(rows, HEAD, TAIL, WIDTH), mean_tail * scale, mask=real[:, None])


@triton.jit(do_not_specialize=["vocabulary"])
def table_gradient(
    queries: tl.tensor,
    table: tl.tensor,
    left_out: tl.tensor,
    count: tl.tensor,
    sums: tl.tensor,
    weights: tl.tensor,
    gradient: tl.tensor,
    vocabulary: tl.tensor,
    HEAD: tl.constexpr,
    TAIL: tl.constexpr,
    ROWS: tl.constexpr,
    TOKENS: tl.constexpr,
) -> None:
    """One block of the table against all rows, in order: no atomic additions, so a run can be repeated."""
    WIDTH: tl.constexpr = HEAD + TAIL
    tokens = tl.program_id(0) * TOKENS + tl.arange(0, TOKENS)
    known, height = tokens < vocabulary, tl.load(count)
    head, of_head = _load(table, tokens, known, 0, HEAD, WIDTH), tl.zeros([TOKENS, HEAD], tl.float32)
    if TAIL:
        tail, of_tail = _load(table, tokens, known, HEAD, TAIL, WIDTH), tl.zeros([TOKENS, TAIL], tl.float32)
    for first in range(0, height, ROWS):
        rows = first + tl.arange(0, ROWS)
        real = rows < height
        query_head = _load(queries, rows, real, 0, HEAD, WIDTH)
        logits = tl.dot(head, tl.trans(query_head))
        if TAIL:
            query_tail = _load(queries, rows, real, HEAD, TAIL, WIDTH)
            logits = tl.dot(tail, tl.trans(query_tail), logits)
        skipped = tl.load(left_out + rows, mask=real, other=-1)
        logits = tl.where(tokens[:, None] != skipped[None, :], logits, float("-inf"))
        probs = tl.exp(logits - tl.load(sums + rows, mask=real, other=0.0)[None, :])
        weighted = (probs * tl.load(weights + rows, mask=real, other=0.0)[None, :]).to(head.dtype)
        of_head = tl.dot(weighted, query_head, of_head)
        if TAIL:
            of_tail = tl.dot(weighted, query_tail, of_tail)
    tl.store(gradient + _places(tokens, 0, HEAD, WIDTH), of_head, mask=known[:, None])
    if TAIL:
        tl.store(gradient + _places(tokens, HEAD, TAIL, WIDTH), of_tail, mask=known[:, None])


@triton.jit(do_not_specialize=["terms", "vocabulary"])
def sum_of_exps(
    queries: tl.tensor,
    table: tl.tensor,
    offsets: tl.tensor,
    totals: tl.tensor,
    terms: tl.tensor,
    vocabulary: tl.tensor,
    WIDTH: tl.constexpr,
    STEP: tl.constexpr,
    ROWS: tl.constexpr,
    TOKENS: tl.constexpr,
) -> None:
    """One block of the table against the terms of one hypothesis, whose blocks run next to each other."""
    blocks = tl.cdiv(vocabulary, TOKENS)
    owner = (tl.program_id(0) // blocks).to(tl.int64)
    tokens = tl.program_id(0) % blocks * TOKENS + tl.arange(0, TOKENS)
    known, total = tokens < vocabulary, tl.zeros([TOKENS], tl.float32)
    for first in range(0, terms, ROWS):
        places = first + tl.arange(0, ROWS)
        rows, real = owner * terms + places, places < terms
        logits = _inner_products(table, tokens, known, queries, rows, real, WIDTH, STEP)
        total += tl.sum(tl.exp(logits + tl.load(offsets + rows, mask=real, other=float("-inf"))[None, :]), 1)
    tl.store(totals + owner * vocabulary + tokens, total, mask=known)
