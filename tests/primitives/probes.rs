// Each probe: its name, its formula, and what docs/spec-format.md says that it gives on the machine `m`.
// `a` and `b` are inputs, `i` and `j` their bits, and `c` and `d` parameters.
//
// Assembly overwrites an input rather than a parameter, so moving the input picks each such form.
probes! {
    Floats => {
        add: "a + b" => |Case { m, a, b, .. }| Value(m.add(a, b));
        sub: "a - b" => |Case { m, a, b, .. }| Value(m.add(a, -b));
        mul: "a * b" => |Case { m, a, b, .. }| Value(m.mul(a, b));
        div: "a / b" => |Case { m, a, b, .. }| Value(m.div(a, b));
        div_over_b: "c / a" => |Case { m, a, c, .. }| Value(m.div(c, a));
        sqrt: "sqrt(a)" => |Case { m, a, .. }| Value(m.sqrt(a));
        rsqrt: "rsqrt(a)" => |Case { m, a, .. }| Value(m.div(1.0, m.sqrt(a)));
        reciprocal: "reciprocal(a)" => |Case { m, a, .. }| Value(m.div(1.0, a));
        min_magnitude: "min_magnitude(a, b)"
            => |Case { m, a, b, .. }| if b.is_nan() { Free } else { m.extreme(f32::min, a.abs(), b.abs()) };
        neg: "-a" => |Case { a, .. }| Exactly(-a);
        abs: "abs(a)" => |Case { a, .. }| Exactly(a.abs());
        lockstep: "lockstep(a)" => |Case { a, .. }| Exactly(a);
        constant: "a * -0.375" => |Case { m, a, .. }| Value(m.mul(a, -0.375));
        if_fused: "if_fused(1, 2)" => |Case { m, .. }| Value(if m.promises_fma { 1.0 } else { 2.0 });

        fma: "fma(a, b, c)" => |Case { m, a, b, c, .. }| Value(m.fma(a, b, c));
        fma_over_b: "fma(c, a, d)" => |Case { m, a, c, d, .. }| Value(m.fma(c, a, d));
        fma_over_c: "fma(c, d, a)" => |Case { m, a, c, d, .. }| Value(m.fma(c, d, a));
        fms: "fms(a, b, c)" => |Case { m, a, b, c, .. }| Value(m.fma(a, b, -c));
        fms_over_b: "fms(c, a, d)" => |Case { m, a, c, d, .. }| Value(m.fma(c, a, -d));
        fms_over_c: "fms(c, d, a)" => |Case { m, a, c, d, .. }| Value(m.fma(c, d, -a));
        fnma: "fnma(a, b, c)" => |Case { m, a, b, c, .. }| Value(m.fma(-a, b, c));
        fnma_over_b: "fnma(c, a, d)" => |Case { m, a, c, d, .. }| Value(m.fma(-c, a, d));
        fnma_over_c: "fnma(c, d, a)" => |Case { m, a, c, d, .. }| Value(m.fma(-c, d, a));
        fma_keeps_operands: "fma(a, b, a) * a - b"
            => |Case { m, a, b, .. }| Value(m.add(m.mul(m.fma(a, b, a), a), -b));

        min: "min(a, b)" => |Case { m, a, b, .. }| m.extreme(f32::min, a, b);
        max: "max(a, b)" => |Case { m, a, b, .. }| m.extreme(f32::max, a, b);
        min_with_parameter: "min(a, c)" => |Case { m, a, c, .. }| m.extreme(f32::min, c, a);
        max_with_constant: "max(a, 0)" => |Case { m, a, .. }| m.extreme(f32::max, 0.0, a);

        lt: "select(a < b, 1, 0)" => |Case { m, a, b, .. }| truth(m.read(a) < m.read(b));
        le: "select(a <= b, 1, 0)" => |Case { m, a, b, .. }| truth(m.read(a) <= m.read(b));
        eq: "select(a == b, 1, 0)" => |Case { m, a, b, .. }| truth(m.read(a) == m.read(b));
        ne: "select(a != b, 1, 0)" => |Case { m, a, b, .. }| truth(m.read(a) != m.read(b));
        mask_not: "select(!(a == b), 1, 0)" => |Case { m, a, b, .. }| truth(m.read(a) != m.read(b));
        mask_and: "select(a > 1 & b >= 1, 1, 0)" => |Case { a, b, .. }| truth((a > 1.0) & (b >= 1.0));
        mask_or: "select(a > 1 | b >= 1, 1, 0)" => |Case { a, b, .. }| truth((a > 1.0) | (b >= 1.0));

        select: "select(a < 1, a, b)" => |Case { a, b, .. }| Exactly(if a < 1.0 { a } else { b });
        select_over_b: "select(c < 1, a, b)" => |Case { a, b, c, .. }| Exactly(if c < 1.0 { a } else { b });
        select_over_c: "select(c < 1, d, b)" => |Case { b, c, d, .. }| Exactly(if c < 1.0 { d } else { b });
        zero_if: "zero_if(a < 1, b)" => |Case { a, b, .. }| Exactly(if a < 1.0 { 0.0 } else { b });
        keep_if: "keep_if(a < 1, b)" => |Case { a, b, .. }| Exactly(if a < 1.0 { b } else { 0.0 });
        if_negative: "if_negative(a, b, c)" => |Case { m, a, b, c, .. }| m.by_sign(a, b, c);
    }
    Bits => {
        and: "a & b" => |Case { i, j, .. }| integer(i & j);
        or: "a | b" => |Case { i, j, .. }| integer(i | j);
        xor: "a ^ from_bits(bits(b))" => |Case { i, j, .. }| integer(i ^ j);
        andnot: "andnot(a, b)" => |Case { i, j, .. }| integer(!i & j);
        iand: "from_bits(bits(a) & bits(b))" => |Case { i, j, .. }| integer(i & j);
        ior: "from_bits(bits(a) | bits(b))" => |Case { i, j, .. }| integer(i | j);
        ixor: "from_bits(bits(a) ^ bits(b))" => |Case { i, j, .. }| integer(i ^ j);
        iandnot: "from_bits(andnot(bits(a), bits(b)))" => |Case { i, j, .. }| integer(!i & j);
        integer_constant: "from_bits(bits(a) ^ 0xff800001)" => |Case { i, .. }| integer(i ^ -0x7f_ffff);
        mask_xor: "select(a > 1 ^ b >= 1, 1, 0)" => |Case { a, b, .. }| truth((a > 1.0) ^ (b >= 1.0));
        copysign: "copysign(a, b)" => |Case { a, b, .. }| Exactly(a.copysign(b));
        pow2: "pow2(a)" => |Case { i, .. }| if i & 0x100 == 0 { integer(i << 23) } else { Free };
        poly: "poly(HALVES4, a)"
            => |Case { m, a, .. }| Value(m.fma(m.fma(m.fma(3.5, a, 2.5), a, 1.5), a, 0.5));
        shortcut: "shortcut(a < 8, a, select(a < 8, a, b))"
            => |Case { a, b, .. }| Exactly(if a < 8.0 { a } else { b });
        shortcut_by_magnitude: "shortcut(abs(a) < 8, a, select(abs(a) < 8, a, b))"
            => |Case { a, b, .. }| Exactly(if a.abs() < 8.0 { a } else { b });
    }
    Integers => {
        scale: "scale(a, b)" => |Case { m, a, b, .. }| m.scale(a, b);
        scale_floor: "scale_floor(a, b)" => |Case { m, a, b, .. }| m.scale_floor(a, b);
        fraction: "fraction(a)" => |Case { m, a, .. }| m.fraction(a);
        pow2_fine: "pow2_fine(a)" => |Case { i, .. }| {
            let entry = (f64::from(i & 63) / 64.0).exp2() as f32;
            integer(entry.to_bits().cast_signed() & 0x7f_ffff | (i >> 6 & 0xff) << 23)
        };
        piecewise: "piecewise(LINES, bits(a), b)" => |Case { m, b, i, .. }| {
            let [offset, slope] = [[0.0, 1.0], [2.0, -3.0], [0.5, 0.0], [-4.0, 8.0]][(i & 3) as usize];
            Value(m.fma(slope, b, offset))
        };
        to_float: "to_float(bits(a))" => |Case { i, .. }| Value(i as f32);
        iadd: "from_bits(bits(a) + bits(b))" => |Case { i, j, .. }| integer(i.wrapping_add(j));
        isub: "from_bits(bits(a) - bits(b))" => |Case { i, j, .. }| integer(i.wrapping_sub(j));
        ineg: "from_bits(-bits(a))" => |Case { i, .. }| integer(i.wrapping_neg());
        imin: "from_bits(imin(bits(a), bits(b)))" => |Case { i, j, .. }| integer(i.min(j));
        imax: "from_bits(imax(bits(a), bits(b)))" => |Case { i, j, .. }| integer(i.max(j));
        ilt: "select(bits(a) < bits(b), 1, 0)" => |Case { i, j, .. }| truth(i < j);
        ile: "select(bits(a) <= bits(b), 1, 0)" => |Case { i, j, .. }| truth(i <= j);
        ieq: "select(bits(a) == bits(b), 1, 0)" => |Case { i, j, .. }| truth(i == j);
        shl: "from_bits(bits(a) << 1 ^ bits(b) << 31)" => |Case { i, j, .. }| integer((i << 1) ^ (j << 31));
        shr: "from_bits(bits(a) >> 1 ^ bits(b) >> 31)"
            => |Case { i, j, .. }| integer(((i >> 1) & i32::MAX) ^ i32::from(j < 0));
        sar: "from_bits(sar(bits(a), 1) ^ sar(bits(b), 31))"
            => |Case { i, j, .. }| integer((i >> 1) ^ (j >> 31));
        lookup_integers: "from_bits(lookup(INTEGERS, bits(a)))"
            => |Case { i, .. }| integer([7, -1, 0x7f80_0001, 0][(i & 3) as usize]);
    }
    Integers => {
        exp_normal: "exp_normal(select(a < 1, -95.0 - abs(a), 200.0))" => |Case { a, .. }| match a {
            ..-15.0 => Value(0.0),
            1.0.. => Value(f32::INFINITY),
            _ => Free,
        };
        gaussian: "exp_normal(-(a * a))" => |Case { m, a, .. }| match a.abs() {
            ..1e-5 => Value(1.0),
            9.5 => Value(m.mul((-90.25_f64).exp() as f32, 1.0)), // 6.4e-40
            10.5.. => Value(0.0),
            _ => Free,
        };
        exp_split: "s, t = exp_split(a, 1, 0)\ns * exp_poly(t)" => |Case { a, .. }| match a {
            ..-88.0 => Value(0.0),
            -1e-9..1e-9 => Value(1.0),
            89.0.. => Value(f32::INFINITY),
            _ => Free,
        };
        exp_poly: "exp_poly(a)" => |Case { a, .. }| if a.abs() > 0.35 { Value(f32::NAN) } else { Free };
        log1p_unit: "log1p_unit(a)" => |Case { a, .. }| if (a - 0.5).abs() > 0.51 { Value(f32::NAN) } else { Free };
        called_domain: "expm1minus(a)" => |Case { a, .. }| if a > 0.0 { Value(f32::NAN) } else { Free };
    }
    Domain => { own_domain: "a" => |Case { a, .. }| Value(if (-1.0..=1.5).contains(&a) { a } else { f32::NAN }); }
    Table(4) => { lookup4: "lookup(HALVES4, bits(a))" => |Case { i, .. }| Value((i & 3) as f32 + 0.5); }
    Table(8) => { lookup8: "lookup(HALVES8, bits(a))" => |Case { i, .. }| Value((i & 7) as f32 + 0.5); }
    Table(16) => { lookup16: "lookup(HALVES16, bits(a))" => |Case { i, .. }| Value((i & 15) as f32 + 0.5); }
    Table(32) => { lookup32: "lookup(HALVES32, bits(a))" => |Case { i, .. }| Value((i & 31) as f32 + 0.5); }
    I16 => {
        i16_sums: "from_bits((bits(a) + bits(b)) ^ (0x8001 - bits(a)))"
            => |Case { i, j, .. }| Bits((i + j) as u16 ^ (0x8001 - i) as u16);
        i16_extremes: "from_bits(imin(bits(a), bits(b)) - (imax(bits(a), bits(b)) << 1))" => |Case { i, j, .. }| {
            let (i, j) = (i as i16, j as i16);
            Bits(i.min(j).wrapping_sub(i.max(j) << 1) as u16)
        };
        i16_shifts: "from_bits((bits(a) >> 3) + sar(bits(b), 5))"
            => |Case { i, j, .. }| Bits((i as u16 >> 3).wrapping_add((j as i16 >> 5) as u16));
        i16_bits: "from_bits(bits(a & b) + (bits(a) | 0x0ff0) + andnot(bits(a), bits(b)))"
            => |Case { i, j, .. }| Bits(((i & j) + (i | 0x0ff0) + (!i & j)) as u16);
        i16_masks: "select((bits(a) < bits(b)) & (bits(a) != 1) | (bits(b) == 3), a, keep_if(bits(b) > 9, b))"
            => |Case { i, j, .. }| {
                let (i, j) = (i as i16, j as i16);
                Bits(if i < j && i != 1 || j == 3 { i } else if j > 9 { j } else { 0 } as u16)
            };
        i16_signs: "if_negative(a, zero_if(bits(b) < 9, b), a)"
            => |Case { i, j, .. }| Bits(if (i as i16) >= 0 { i } else if (j as i16) < 9 { 0 } else { j } as u16);
        i16_rounds: "select(bits(a) < 0, c, 1.5)" => |Case { c, i, .. }| Value(if (i as i16) < 0 { c } else { 1.5 });
    }
    Estimates => { estimate: "reciprocal(a)" => |Case { m, a, .. }| m.estimated_reciprocal(a); }
    Native => {
        native_to_float: "to_float(bits(a))" => |Case { m, i, .. }| Value(m.round((i as i16).into()));
    }
    Halves => {
        round_trip: "a" => |Case { a, .. }| Value(a);
        narrow: "a * c" => |Case { m, a, c, .. }| Value(m.mul(a, c));
    }
    InexactHalves => {
        narrow_inexact: "a * c" => |Case { m, a, c, .. }| TiesAway(m.mul(a, c));
    }
}
