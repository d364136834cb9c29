"""The forms that programs are made of. `$name` stands for any form of that name.

Every body has the same variables, and most expressions have a known shape, so that most statements succeed:

    a b c   n x n floats     m   n x n booleans     s   a scalar      z   something whose last bits may differ
    v       n floats         i   n x n integers     k   a counter     q   a Meddler

The module adds the arrays `g` and `h`, and `o`, `items` and `table`, which hold more. What is computed from
`Z` is only ever looked at. All else is rounded as IEEE 754 says, and must have NumPy's bits.
"""

import sys
from typing import NamedTuple


class Forms(NamedTuple):
    leaves: list[str]  # where the depth runs out
    usual: list[str]  # the array code that every program has
    rare: list[str]  # of which each program draws a few


def forms(leaves, usual="", rare=""):
    """Forms are set apart by `;;` or by the end of a line."""
    texts = [text.replace("\n", ";;").split(";;") for text in (leaves, usual, rare)]
    return Forms(*[[form.strip() for form in text if form.strip()] for text in texts])


def blocks(text):
    return text.strip().split("\n\n")


WORDS = {
    "name": forms("a ;; b ;; c"),
    "place": forms(
        "a ;; b ;; c ;; a ;; b ;; c ;; g ;; h ;; o.u ;; o.w ;; items[0] ;; items[-1] ;; table['x']"
    ),
    "from": forms("mine ;; mine ;; lib"),
    "op": forms("+ ;; - ;; * ;; + ;; - ;; /"),
    "cmp": forms("< ;; <= ;; > ;; >= ;; == ;; !="),
    "bit": forms("& ;; | ;; ^"),
    "axis": forms("0 ;; 1 ;; -1"),
    "part": forms("1:, :-2 ;; :-1, 2: ;; 1:, 1:-1 ;; :0:-1, 2:"),
    "line": forms("0 ;; -1 ;; :, 1 ;; 2, ::-1 ;; ..., 0 ;; k % n"),
    "widths": forms("1 ;; (1, 2) ;; ((2, 0), (1, n + 1)) ;; [(3, 1)] ;; (2,)"),
    "mode": forms("constant ;; edge ;; reflect ;; symmetric ;; wrap"),
    "label": forms("1 ;; 2 ;; 3 ;; 4 ;; 5 ;; 6 ;; 7"),
    "dtype": forms("float ;; np.float32 ;; 'f8' ;; np.float64 ;; a.dtype"),
    "binary": forms("np.add ;; np.subtract ;; np.multiply ;; np.divide"),
    "unary": forms(
        "np.abs ;; np.negative ;; np.square ;; np.floor ;; np.ceil ;; np.rint ;; np.sign ;; np.trunc"
    ),
    "rounded": forms("np.sin ;; np.cos ;; np.tanh ;; np.arctan ;; np.cbrt ;; np.arcsinh"),
    "fold": forms("sum ;; mean ;; cumsum"),
    "error": forms("Exception ;; Exception ;; ValueError ;; (TypeError, IndexError)"),
}

EXPRESSIONS = {
    "A": forms(
        "$name ;; $name ;; $place",
        """
        $A $op $A ;; $A $op $A ;; $A $op $A ;; $A $op $S ;; $S $op $A ;; $A $op $V ;; -$A ;; $unary($A)
        $binary($A, $A) ;; np.where($M, $A, $A) ;; $A.T ;; $A[::-1] ;; $A ** 2 ;; $A * $M ;; $A + $I
        np.roll($A, 1, $axis)
        """,
        """
        +$A ;; abs($A) ;; $A // 2 ;; $A % 3 ;; np.sqrt(np.abs($A)) ;; $A ** 1 ;; $A ** -1 ;; divmod($A, 2)[1]
        pow($A, 2) ;; np.maximum($A, 0.5) ;; np.minimum($A, $A) + 0.0 ;; np.clip($A, -1, 2) ;; $A.clip(0.5)
        np.clip($A, None, 1.5) ;; np.where($M, $S, $A) ;; np.where($M, 1.0, 0) ;; np.where($A, $A, $V)
        np.nan_to_num($A, posinf=1, neginf=1) ;; $V[:, None] $op $V ;; $A $op $V[:, np.newaxis]
        np.outer($V, $V) ;; np.add.outer($V, $V) ;; $A $op $V.tolist() ;; $A[...] ;; $A[:] ;; $A[:, ::-1]
        $A[None][0] ;; $A[()] ;; $A.view() ;; $A.real ;; $A.imag ;; $A.conj() ;; $A.mT ;; $A.reshape(n, n)
        $A.ravel().reshape(n, -1) ;; $A.reshape(-1, order='F').reshape(n, n) ;; $A.flatten().reshape(n, n)
        np.transpose($A) ;; $A.swapaxes(0, 1) ;; np.flip($A, $axis) ;; np.squeeze($A) ;; np.atleast_2d($A)
        np.rot90($A) ;; $A.copy() ;; $A.copy('F') ;; np.copy($A) ;; np.array($A) ;; np.asarray($A)
        np.asarray($A, dtype=$dtype) ;; np.array($A, copy=None) ;; np.array($A, $dtype, order='C')
        np.asanyarray($A) ;; np.ascontiguousarray($A) ;; np.asfortranarray($A) ;; $A.astype($dtype)
        $A.astype($dtype, copy=False) ;; $I.astype($dtype) ;; $M.astype(float) ;; $A.astype('>f8')
        $A.astype(np.float16) ;; $I / 4 ;; $I * 0.5 ;; ($A + 1j * $A).imag ;; np.float32(2) * $A
        np.zeros((n, n)) ;; np.ones((n, n), $dtype) ;; np.zeros_like($A) ;; np.ones_like($A)
        np.full((n, n), $S) ;; np.full_like($A, 1.5) ;; np.zeros((n, n), order='F')
        np.zeros($A.shape, dtype=$dtype) ;; np.eye(n) ;; np.zeros_like($I, dtype=float)
        np.linspace(0, 1, n * n).reshape(n, n) ;; np.arange(n * n).reshape(n, n) / 8 ;; np.meshgrid($V, $V)[0]
        np.meshgrid($V, $V, indexing='ij')[0] ;; np.broadcast_to($V, (n, n)) ;; np.tile($V, (n, 1))
        np.roll($A, -2) ;; np.roll($A, (1, -1), axis=(0, 1)) ;; np.roll($A, 0, axis=0)
        np.pad($P, ((1, 0), (1, 1))) ;; np.pad($A[1:-1, 1:-1], 1, mode='edge')
        np.concatenate([$A[:1], $A[1:]]) ;; np.hstack(($A[:, 2:], $A[:, :2])) ;; np.stack([$A, $A])[1]
        np.pad($A, $widths, '$mode')[1:n + 1, -n:] ;; np.pad($P, [(0, 1), (2, 0)], constant_values=$S)
        np.roll($A, np.int64(-1), axis=$axis) ;; np.roll(np.roll($A, 1, 0), k, 1) ;; np.vstack([$V, $A[1:]])
        np.column_stack(($A[:, 1:], $V)) ;; np.dstack([$A, $A])[..., 1] ;; np.stack(($A, $I), $axis).max(1)
        np.concatenate(($A, $M), axis=$axis)[-n:, :n] ;; np.diff($A, append=$V[:, None])
        sum(np.roll($A, j, l) for j in (1, -1) for l in range(2) if j + l or $B) ;; sum([$A, $S, $M], $A)
        sum((x $op $A for x in [$A, $S, $place]), $S) ;; sum(x * $from.bump($place) for x in (1, 2) if q)
        sum($A * y for x, y in zip(items, (1, 2))) ;; sum(x + 1 for x in [$S, $A, q]) ;; sum(items[:2])
        sum([$A - x for x in q]) ;; sum(($A for j in ()), $A) ;; np.stack([$A * j for j in range(3)])[-1]
        np.array([x $op $A for x in ($A, $A) if $B or 1])[0] ;; $from.stack([$A + j for j in (1, 2)])
        (lambda sum: sum($A * j for j in (1, 2)))(list)[1] ;; sum($A + $from.fail(j) for j in $V)
        $from.stack([$A, $A]) ;; $A[$I % n, $I % -n] ;; $A.take($I, mode='wrap') ;; $V[$I.clip(0, 2)]
        np.take($A, $I[0], $axis, mode='clip') ;; $A[$I[0] % n] ;; (($A + 1j * $A) ** 2).real ;; $V[$I]
        np.array([$A, $A])[0] ;; np.diff($A, axis=0, prepend=0) ;; np.diff($A, n=0) ;; $A[np.arange(n)[::-1]]
        $V[$I % n] ;; np.take($V, $I % n) ;; np.triu($A) ;; np.sort($A + 0.0, axis=$axis)
        $A - $A.max(axis=$axis, keepdims=True) ;; np.maximum.accumulate($A + 0.0) ;; np.round($A)
        np.random.default_rng(k).random((n, n)) ;; np.random.default_rng(3).uniform(-1, 2.5, size=[n, n])
        np.random.default_rng(4).random((n, 2, n), 'float32')[:, 1] ;; np.random.RandomState(5).rand(n, n)
        np.select([$M], [$A], 1.0) ;; $binary($A, $A, out=$place) ;; $binary($A, $S, $place)
        $unary($A, out=($place,)) ;; $binary($A, $A, dtype=$dtype) ;; $binary($A, 1, out=$place, where=$M)
        np.clip($A, -2, 2, out=$place) ;; $binary($A, $A, order='F') ;; $binary($A, $A, out=None)
        $binary(*[$A, $A]) ;; np.roll($A, **{'shift': 1, 'axis': 0}) ;; sum([$A, $A])
        sum(x * 2 for x in ($A, $A)) ;; $A.__add__($A) ;; $place.__imul__(2) ;; operator.sub($A, $A)
        operator.iadd($place, 1) ;; functools.reduce(np.add, [$A, $A])
        functools.partial($from.scaled, $A)(3) ;; copy.copy($A) ;; copy.deepcopy($A) ;; $A if $B else $A
        $B and None or $A ;; ($name := $A) ;; ($name := $A) $op $name ;; $name $op ($name := $A)
        [$A, $A][1] ;; ($A, $A)[0] ;; {'x': $A, **table}['x'] ;; {1: $A}.get(1) ;; [*items, $A][-1]
        table.get('y', $A) ;; [x $op $A for x in ($A, $A)][-1]
        [x + y for x in items[:2] if $B or True for y in [$A]][0] ;; next(iter([$A]))
        {j: $A * j for j in range(2)}[1] ;; next(x - 1 for x in [$A]) ;; list(map(np.abs, [$A]))[0]
        getattr(o, 'u') ;; (lambda: $A)() ;; (lambda x, y=$A: x $op y)($A)
        (lambda *xs, **ys: xs[0] - ys['y'])($A, y=$A) ;; $from.tick($label, $A)
        $from.tick($label, $A) $op $from.tick($label, $A) ;; $from.same($A) ;; $from.bump($A)
        $A $op $from.bump($place) ;; $from.scaled($A) ;; $from.scaled($A, $S, 1, shift=$A, other=$A)
        $from.twice($A)[1] ;; $from.scaled(*($A, 2), **{'shift': $S}) ;; $from.halved($A, 2)
        $from.apply(lambda x: x * $A, $A) ;; $from.State($A, $A).gap ;; $from.State.of($A).u
        o.blend($A, $A) ;; o($A) ;; o.gap ;; o.step(0.5).w ;; $call ;; $call ;; $A $op $call
        $A.view($from.Tagged) ;; np.ma.masked_less($A, 0).filled(1) ;; $A + q ;; q + $A ;; -q ;; q[$A]
        q.value ;; q($A) ;; np.asarray(q) ;; np.add($A, q) ;; [*q][1] ;; $from.scaled($A, **q)
        $A * $from.Duck($place) ;; np.where($M, $from.Duck($place), $A) ;; np.roll($A, q, 0) ;; items[q]
        (yield $A) or $A ;; (yield from $from.steps($A)) or $A ;; await q ;; [x async for x in q][1]
        """,
    ),
    "P": forms(  # n - 1 by n - 2
        "$place[$part]",
        "$A[$part] ;; $P $op $P ;; $P $op $S ;; np.diff($A, axis=0)[:, 2:] ;; np.where($P > 0, $P, $P)",
        "np.diff($A, 2)[1:] ;; np.zeros((n - 1, n - 2)) ;; $unary($P) ;; $P.copy() ;; $from.same($P)",
    ),
    "chosen": forms(  # by m
        "$place[m]",
        "$A[m] ;; $chosen $op $chosen ;; $chosen $op $S ;; np.where($chosen > 0, $chosen, $I[m])",
        "$unary($chosen) ;; $chosen[::-1] ;; $chosen ** 2 ;; $A[m.T] ;; $from.same($chosen)\n"
        "$A[None][0, m] ;; np.stack([$A, $A])[k, m]",
    ),
    "V": forms(
        "v ;; $place[$line]",
        "$A[$line] ;; $V $op $V ;; $V $op $S ;; $A.max(axis=$axis) + 0.0 ;; $M.sum($axis) / 2",
        """
        $A.diagonal() ;; np.diag($A) ;; np.linspace(-1, 1, n) ;; np.arange(n) * 0.5 ;; np.min($A, $axis) + 0.0
        $A[q] ;; $I.sum(axis=$axis) * 1.0 ;; $A.ravel()[:n] ;; $A.flat[:n] ;; np.array([x for x in $V])
        next(iter($A)) ;; $M.astype(float) @ np.arange(n) ;; $M.mean(axis=$axis) ;; $A[np.arange(n), 0]
        """,
    ),
    "M": forms(
        "m",
        "$A $cmp $A ;; $A $cmp $S ;; $M $bit $M ;; ~$M ;; $I $cmp 1",
        """
        np.isnan($A) ;; np.isfinite($A) ;; np.logical_and($M, $A) ;; np.logical_not($M) ;; $M.T ;; $M + $M
        $M * True ;; $A.astype(bool) ;; $S $cmp $A ;; q < $A ;; $A > q ;; np.isclose($A, $A) ;; $A == None
        $I $cmp 2**70 ;; np.zeros((n, n), bool) ;; 0 < 1 < $A ;; np.greater($A, $A, out=m)
        np.isin($I, [1, 2]) ;; $M == $M
        """,
    ),
    "I": forms(
        "i",
        "$I + $I ;; $I * 3 ;; $I - $M ;; $I % 5 ;; $I // 2 ;; $I $bit $I ;; np.where($M, $I, 2)",
        """
        $I << 1 ;; $I >> 1 ;; ~$I ;; -$I ;; $I ** 2 ;; $M.astype(np.int32) ;; $I.astype(np.uint8)
        $I.astype(np.int8) + 100 ;; $M * 2 ;; $I // $I ;; $I % $I ;; np.abs($I) ;; np.cumsum($I, axis=$axis)
        $I.T ;; np.maximum($I, $I) ;; $I + np.int8(3) ;; $I @ $I ;; np.dot($I, $I)
        np.einsum('ij,ij->ij', $I, $I) ;; np.einsum('ij->ji', $I) ;; np.clip($I, 0, 300)
        np.tensordot($I, $I, ([0], [1])) ;; np.einsum('ij,kj->ki', $I, $I, optimize=True) ;; np.inner($I, $I)
        np.tril($I, 1) ;; $I.cumsum(0) ;; np.einsum('ij,jk,kl->il', $I, $I, $I)
        np.argsort($A, kind='stable') ;; np.floor($I) ;; np.sign($I) ;; $I + k ;; np.square($M) ;; $I.round()
        $A.astype(int) ;; ($A * 99).astype(np.uint8) ;; $I.ravel()[$I % n]
        """,
    ),
    "S": forms(
        "s ;; 2 ;; 0.5 ;; -1.5 ;; 3 ;; k",
        "s ;; 0.25 ;; $S + $S ;; $S * 0.5 ;; $A[1, 2] ;; $A.max() + 0.0 ;; $M.sum()",
        """
        True ;; 0 ;; 1 ;; np.float32(1.5) ;; np.float64(0.1) ;; np.int64(2) ;; np.array(2.5)
        $place[0, 0, ...] ;; 0.1 ;; 1e300 ;; float($A[0, 0]) ;; $A.item(3) ;; len($A) ;; $A.shape[0]
        $A.ndim ;; $A.size ;; $A.itemsize ;; np.ndim($A) ;; $A.nbytes ;; $I.sum() ;; int($I.min())
        np.count_nonzero($M) ;; $A.argmax() ;; np.argmin($I) ;; $M.mean() ;; np.ptp($I) ;; max($S, $S)
        abs($S) ;; -$S ;; math.floor(2.5) ;; float(q) ;; len(q) ;; math.sqrt(q) ;; (s := $S)
        $from.tick($label, $S) ;; len({$S > 0, 1}) ;; len({j % 2 for j in range(3)})
        len(f'{a.shape!r:>{n}} {q:x}') ;; len({q: 1}) ;; len('%r' % (q,))
        """,
    ),
    "B": forms(
        "k % 2 ;; s > 0 ;; True ;; False",
        "$M.any() ;; $M.all() ;; $S $cmp $S ;; $A is $A ;; not $B ;; $B and $B ;; $B or $B",
        """
        $name is not $place ;; $A is None ;; isinstance($A, np.ndarray) ;; type($A) is np.ndarray
        np.isscalar($S) ;; q ;; $S < $S <= $S ;; 1.0 in $A ;; $A not in q ;; q in [1] ;; q == 1
        np.array_equal($A, $A) ;; np.any($M) ;; $M[0, 0] ;; np.shares_memory($A, $A) ;; $A.base is $name
        $A.flags.c_contiguous ;; $A.flags.owndata ;; id($name) == id($name) ;; hasattr($A, 'dtype')
        $A.dtype == np.float32 ;; callable($A) ;; any(x is a for x in items) ;; $A.__class__ is np.ndarray
        isinstance($S, float) ;; isinstance($A, collections.abc.Sized) ;; $from.tick($label, $B)
        $A.base is None ;; q or $B ;; not (q and $B) ;; (q or q) if $B else q ;; (q or $B) and q
        0 < len(q) < q.value[0, 0]
        """,
    ),
    "Z": forms(
        "$rounded($name)",
        "$rounded($A) ;; np.exp(-np.abs($A)) * 2 ;; abs($A).$fold() ;; np.$fold($A ** 2, axis=$axis)\n"
        "abs($A) @ abs($A)",
        """
        abs($A) ** 1.5 ;; $A ** 3 ;; 2 ** -abs($A) ;; np.log1p(abs($A)) ;; np.hypot($A, $A)
        np.linalg.norm($A) ;; np.dot(abs($A), abs($V)) ;; abs($V) @ abs($V)
        np.einsum('ij,jk->ik', abs($A), abs($A)) ;; $I.std() ;; np.var($I, axis=0) ;; np.add.reduce(abs($A))
        np.linalg.norm($A, axis=$axis) ;; np.convolve(abs($V), abs($V)) ;; np.tensordot(abs($A), abs($A))
        abs($A).sum(keepdims=True) ;; abs($A).sum(dtype=np.float32) ;; np.abs($A + 1j) ;; abs($P).mean(0)
        """,
    ),
    "X": forms(  # anything that can be looked at
        "$place ;; m ;; i ;; s ;; v",
        "$A ;; $A ;; $M ;; $I ;; $S ;; $V ;; $P ;; $B ;; ($X, $X)",
        """
        [$X, $X] ;; {'x': $X} ;; o ;; items ;; table ;; $A[$M] ;; $A[:0] ;; np.nonzero($M) ;; np.where($M)
        $A.base ;; $A.strides ;; $A * 1j ;; $A.tolist()[0] ;; $A.tobytes()[:0] ;; type($A) ;; $from.twice($A)
        $from.with_view($A) ;; slice($A, None) ;; np.modf($A) ;; np.split($A, [1]) ;; $from.State($A, $A)
        f'{i[0] + 1} {m.T!s:.9}' ;; repr($I) ;; pickle.loads(pickle.dumps($A)) ;; np.meshgrid($V, $V)
        np.stack([$A, $A], $axis) ;; np.hstack([$V, $V]) ;; np.array(($A, $I, $M)) ;; np.roll($V, 1)
        np.pad($I, $widths, mode='$mode') ;; np.pad($M, 1, constant_values=$S) ;; np.dstack(($V, $V))
        np.concatenate([$A, $A], $axis) ;; np.vstack(($A, $V, $I)) ;; np.diff($I, prepend=$S)
        np.roll($P, 1, 1) ;; $chosen ;; $A[$I % n] ;; $V[$I.T % n] ;; $A.T[$I[0] % n] ;; $A[$I % n, $I[0] % n]
        np.histogram($A, 5, (-2, 3)) ;; np.histogram($I) ;; np.bincount($I.ravel() % 7)
        np.broadcast_arrays($A, $V) ;; list(zip($A, $I))[:1] ;; $A.sum ;; $A[None, :, None] * 2 ;; $wrong
        """,
    ),
    "wrong": forms(
        "$A + $P ;; $A[n] ;; $A.missing ;; undefined ;; $from.fail($A) ;; $A & 1 ;; -$M\n"
        "$I ** -1 ;; $I.astype(np.uint8) + 300",
        """
        $A.sum(axis=2) ;; $A.reshape(n + 1) ;; $A @ $P ;; bool($M) ;; float($A) ;; $A + 'x' ;; $A + None
        np.sqrt() ;; {$A: 1} ;; $A[:0].max() ;; $V[$I + 10 * n] ;; $A() ;; $from.same($A, $A)
        $from.same(y=$A) ;; $M - $M ;; $I ** ($I - 9) ;; 1 / 0 ;; np.add($I, 0.5, out=i) ;; np.where($M, $A)
        np.roll($A, 1, 2) ;; $A[$A] ;; $M and 1 ;; not $M ;; 0 < $A < 1 ;; $I + 2**70 ;; np.zeros(-1)
        np.concatenate([$A, $P]) ;; $A.astype('nothing') ;; np.exp($A, nothing=1) ;; items[$A]
        len($A.max()) ;; $from.scaled(*$S) ;; $from.scaled($A, **$A) ;; np.diff($A, -1)
        np.add($A, $A, out=$P) ;; range($A) ;; [$A] * $A.ndim + 1
        """,
    ),
}

SIMPLE = forms(
    "$name = $A",
    """
    $name = $A ;; $name = $A ;; $name = $A ;; $place = $A ;; $place $op= $A ;; $place $op= $S
    $place[$part] = $P ;; $place[$part] $op= $P ;; $place[...] = $A ;; $place[$line] = $V ;; m = $M ;; i = $I
    s = $S ;; v = $V ;; z = $Z ;; $name = $place
    """,
    """
    see($X) ;; see($X, $X) ;; see($name, $name) ;; near(z) ;; near($Z) ;; lib.peek('a', 'b', 'c', 'm') ;; $X
    pass ;; $wrong ;; $name = $place = $A ;; $name, $name = $A, $A ;; a, b = b, a ;; o.u, o.w = o.w, o.u
    [$place, $name] = $from.twice($A) ;; $name, $name = $from.with_view($A) ;; $name, *rest = $A, $A, $A
    v, *rest = $A ;; ($name, s), $name = ($A, $S), $A ;; $name, $name = q ;; $name, $name = $A
    $name, $name = (p * $A for p in ($A, $S)) ;; $name, $name = [p - $A for p in items]
    $name[$part] = $P; $name[$part] $op= $P; $place[$part] = $P ;; a[1:, 2:] += $P; a[1:, 2:] *= $S; s = $S
    $name[0] = $V; $name[-1] = $V; v = $V ;; $name[:, ::2] $op= 2.0; $name[:, 1::2] $op= 3.0; see($X)
    $name = $name[$line] = $A ;; $name[0], $name[1] = $V, $V ;; a[0], a[1] = a[1], a[0]
    o.u: np.ndarray = $A ;; note: float = $S ;; nothing: int ;; $name, $name = np.meshgrid($V, $V) ;; k += 1
    s += $S ;; $place[$M] = $S ;; $place[m] = $A[m] ;; $place[m] $op= 2 ;; $place[$name > 0] *= -1
    $place[m] = $chosen ;; $place[m] $op= $chosen ;; $name[$name > 1] = $name[$name > 1] * 2 ;; i[m] = $chosen
    $place[$M] = $chosen ;; rest = $chosen; $place[m] = rest * 2; see(rest) ;; $place.T[m] = $chosen
    $place[None][0, m] = $chosen ;; $place[-1, m[0]] $op= $S ;; $place[k, $V > 0] = $S
    $place[1, 2] = $S ;; $place[0, 0] += $S ;; $place[:] = $S ;; $place[:] = $V ;; $place[[0, 0, 1]] += 1
    $place[::-1] = $A ;; $place.T[$line] $op= $V ;; $place[0][1] = $S ;; $A[$line] = $S ;; $place[...] = $P
    $place[:] = $A[None] ;; $place[:] = $A * 1j ;; $place[q] = $V ;; $place[:] = q
    $place[$from.tick($label, 0)] $op= $from.tick($label, $V)
    $from.tick($label, o).u $op= $from.tick($label, $A) ;; $place $op= $from.bump($place)
    $place[0] += $from.bump($place)[1] ;; $place **= 2 ;; $place //= 2 ;; $place %= 3 ;; v $op= $V
    v[1:] = v[:-1] ;; m $bit= $M ;; m[$line] = True ;; i += $I ;; i <<= 1 ;; i >>= 1 ;; i @= $I ;; i[$M] = 0
    i += $A ;; i[...] = $M ;; i[:] = $I / 2 ;; i[0] = 2**70 ;; m[...] = $A ;; v += $A ;; $place $op= $I
    $place $op= $V ;; $place.fill($S) ;; $place.flat[1] = $S ;; np.copyto($place, $A)
    np.putmask($place, $M, 1.5) ;; np.fill_diagonal($place, 0) ;; np.add.at($place, ([0, 0], [1, 1]), 1)
    i.sort() ;; $place.put(0, 2) ;; $place.real = $A ;; np.place($place, $M, [1, 2])
    $place.__setitem__(0, $S) ;; operator.setitem($place, 0, $S) ;; memoryview($place)[0, 0] = 2.0
    $A.max(axis=0, out=v) ;; $name.flags.writeable = False ;; $name.setflags(write=False)
    $name.shape = (n, n) ;; np.matmul($I, $I, out=i) ;; np.nan_to_num($place, copy=False, posinf=1, neginf=1)
    np.random.default_rng(1).shuffle($place) ;; np.cumsum($I, 0, None, i)
    np.random.default_rng(2).random(out=$place) ;; np.negative($A, $place) ;; $A.clip(-1, 1, $place)
    np.dot($I, $I, i) ;; items.append($A) ;; items.insert(0, $A) ;; items[:1] = [$A] ;; items.extend([$A])
    items.reverse() ;; table.update(x=$A) ;; table.setdefault('y', $A) ;; table |= {'x': $A} ;; items += [$A]
    setattr(o, 'u', $A) ;; vars(o)['w'] = $A ;; o = $from.State($A, $A) ;; $from.clear_edge($A)
    $from.bump($place) ;; o.step($S) ;; $call ;; q = $from.Meddler($place) ;; q += $A ;; q[$A] = $A
    q.value = $A ;; q.value += 1 ;; del q[$A] ;; del q.value ;; del $name; a = b = c = $place
    table['y'] = $A; del table['y'] ;; assert $B, $X ;; assert $M.shape ;; import math
    import os.path as path ;; from numpy import abs as fabs, pi ;; see(locals()['a']) ;; $name = eval('a + b')
    order.append($label) ;; warnings.warn('mind') ;; yield $X ;; yield ;; await q
    """,
)

COMPOUND = Forms(
    [],
    blocks("""
for k in range(3):
    $loop

if $B:
    $block

if $B:
    $block
else:
    $block

try:
    $block
except Exception as error:
    see(error)
"""),
    blocks("""
for $name in ($A, $A):
    $loop
else:
    $block

for v in $A[:2]:
    $loop

for k, (v, row) in enumerate(zip($A[:2], $A)):
    row += 1
    $loop

for $place in $from.steps($A):
    $loop

for $name in q:
    $loop

for k in range(40):
    $name[k % n, 1] += $name[1, k % n] * 0.5

for k in range(12):
    s = s * 0.5 + k
    if k == 9:
        $simple

turn = 0
while (turn := turn + 1) < 3 and $B:
    $loop
else:
    $block

turn = 0
while True:
    turn += 1
    if turn > 2:
        break
    $loop

if $B:
    $block
elif $B:
    $block

if $B:
    break

if $B:
    continue

if $B:
    return $A

if $B:
    raise ValueError($X)

if $B:
    del $name

try:
    $block
    $wrong
except $error as error:
    see(error)
    $block
else:
    $block
finally:
    $block

try:
    $block
finally:
    $block

try:
    $name = $A $op $wrong
except Exception:
    $block

try:
    try:
        $wrong
    except Exception as error:
        $block
        raise KeyError($A) from error
except KeyError as error:
    see(error)

try:
    $from.fail($A)
except ValueError:
    $simple
    if $B:
        raise

try:
    $simple
    raise ExceptionGroup('both', [ValueError($A), TypeError()])
except* ValueError as group:
    $simple
except* TypeError:
    $simple

with q:
    $block

with $from.Meddler($place) as $name, $from.shifted($A) as $place:
    $block

with contextlib.suppress(Exception):
    $block
    $wrong

with np.errstate(all='ignore'):
    $block

try:
    with np.errstate(divide='raise', invalid='raise'):
        $name = $A / ($A * 0)
except FloatingPointError as error:
    see(error)

with np.errstate(all='call', call=lambda kind, flag: order.append(kind)):
    $name = $A / ($A * 0)

with warnings.catch_warnings(action='always'):
    $name = $A / ($A * 0)

try:
    $block
except MemoryError:
    pass

match $X:
    case np.ndarray(ndim=2, T=turned) as whole if $B:
        see(turned, whole)
    case (first, *rest):
        see(first, rest)
    case {'x': first, **rest}:
        see(first, rest)
    case True | None:
        $block
    case _:
        $block

match $A, $S:
    case [$name, 2 | 0.5]:
        $block
    case [$name, _]:
        $block

match q:
    case $from.Meddler(value=$name) if $B:
        $block
    case 1:
        pass

def inner(x, y=$A, *, w=$S):
    return x $op y * w + $A
$simple
$name = inner($A)

@$from.passing
def inner(x: $from.tick($label, int)) -> None:
    'Adds in place.'
    x += $A
$simple
inner($place)
see(inner.__name__, inner.__qualname__)

def inner():
    nonlocal a
    a = a $op $A
    a[0] = 1
$simple
inner()

later = lambda: $A
$simple
$name = later()

later = (x $op $A for x in [$A, $A])
$simple
$name = next(later)
$simple
see(*later)

later = $A.copy
$simple
$name = later()

later = iter($A)
$simple
v = next(later)

later = weakref.ref($name)
see(later() is a, later() is b, later() is c)

class Local($from.State):
    'A class in a body.'
    scale = $S
    field = $A
    __hidden = field * 2
    def step(self, dt):
        self.__last = self.u * dt + self.__hidden
        super().step(dt)
        self.u = self.u - self.__last * __class__.scale
        return self
o = Local($A, $A).step(0.5)
see(Local.field, Local.__doc__, Local.step.__qualname__)

async with q as $name:
    $block

async for $name in q:
    $loop
"""),
)

if sys.version_info >= (3, 12):
    COMPOUND.rare.extend(
        blocks("""
type Alias[T, *Ts, **Ps] = $name * 2
$simple
see(Alias.__value__)

def inner[T: np.ndarray](x: T) -> T:
    return x $op $A
$name = inner($A)

class Generic[T]:
    def get(self, x: T):
        return x * 2, T.__name__
see(Generic().get($A))
""")
    )
if sys.version_info >= (3, 14):
    EXPRESSIONS["X"].rare.extend(
        ["t'{a + b!r:>{n}} and {c}'.values", "t'{a * 2}'.interpolations[0].expression"]
    )

GRAMMAR = {**WORDS, **EXPRESSIONS, "simple": SIMPLE, "compound": COMPOUND}
