use fastrand::Rng;
use tensorite_buffer::{CastMode, DType::*, Limits};
use tensorite_graph::{Array, Op, Strided, strides_of};

use crate::{EXACT, check, gpu, program, random, start};

fn shape(rng: &mut Rng) -> [usize; 3] {
    [(); 3].map(|()| rng.choice([1, 2, 3, 4, 8]).unwrap())
}

fn indices(values: Vec<i64>, wide: bool, shape: &[usize]) -> Array {
    let values = Array::from_vec(values, shape).unwrap();
    Array::new(values.buffer().cast(if wide { I64 } else { I32 }, CastMode::Default).unwrap(), shape).unwrap()
}

#[test]
fn slices_transposes_and_reversals() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(1));
    for dtype in [F32, I8].repeat(15) {
        let (whole, mut offset) = (shape(&mut rng).map(|size| size + 4 * rng.usize(..2)), 0);
        let mut axes: Vec<_> = whole
            .iter()
            .zip(strides_of(&whole))
            .map(|(&size, stride)| {
                let (start, is_reversed) = (if rng.bool() { 0 } else { rng.usize(..size) }, rng.u8(..4) == 0);
                offset += start * stride as usize;
                if is_reversed { (start + 1, -stride) } else { (size - start, stride) }
            })
            .collect();
        axes.swap(0, rng.usize(..3));
        axes.insert(0, (2, 0));
        let (shape, strides) = axes.into_iter().unzip();
        check(&gpu, Op::Strided(Strided { shape, strides, offset }), &[random(&mut rng, dtype, &whole)], &[], EXACT);
    }
}

#[test]
fn joins_pads_and_updates() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(2));
    for (round, dtype) in [F32, U8].repeat(8).into_iter().enumerate() {
        let (axis, mut own) = (rng.usize(..3), shape(&mut rng));
        let part = |_| {
            own[axis] = rng.choice([1, 4, 4]).unwrap();
            random(&mut rng, dtype, &own)
        };
        let parts: Vec<_> = (0..if round == 0 { 40 } else { 3 }).map(part).collect();
        check(&gpu, Op::Concat { axis }, &parts, &[], EXACT);

        let (inner, mut amounts) =
            (shape(&mut rng), [[0; 2]; 3].map(|pair| pair.map(|_| rng.choice([0, 0, 1, 4]).unwrap())));
        amounts[axis][1] += 4;
        let (x, fill) = (random(&mut rng, dtype, &inner), random(&mut rng, dtype, &[]));
        check(&gpu, Op::Pad(amounts.into_iter().collect()), std::slice::from_ref(&x), &[fill], EXACT);

        let outer = [0, 1, 2].map(|axis| inner[axis] + amounts[axis][1]);
        let starts = indices((0..3).map(|_| rng.i64(-2..7)).collect(), rng.bool(), &[3]);
        check(&gpu, Op::UpdateSlice, &[random(&mut rng, dtype, &outer), x, starts], &[], EXACT);
    }
}

#[test]
fn gathers() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(3));
    for dtype in [F32, I8].repeat(10) {
        let (from, axis) = (shape(&mut rng), rng.usize(..3));
        let batch_dims = rng.usize(..=axis);
        let own = [&from[..batch_dims], &[rng.usize(1..6)]].concat();
        let values = (0..own.iter().product::<usize>()).map(|_| rng.i64(0..from[axis] as i64)).collect();
        let inputs = [random(&mut rng, dtype, &from), indices(values, rng.bool(), &own)];
        check(&gpu, Op::Gather { axis, batch_dims }, &inputs, &[], EXACT);
    }
}

#[test]
fn an_index_out_of_range_is_an_error_of_that_run_alone() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(4));
    let inputs = [random(&mut rng, F32, &[5, 3]), indices(vec![0, 1], true, &[2])];
    let gather = program(&inputs, |b, x| b.emit(Op::Gather { axis: 0, batch_dims: 0 }, &[&x[0], &x[1]]));
    let mut session = start(Some(&gpu), gather, &inputs, Limits::default());
    for (index, message) in
        [(5, "index 5 is out"), (-1, "index -1 is out"), (1 << 32, "of range for an axis of size 5")]
    {
        session.set_input(0, 1, &indices(vec![0, index], true, &[2])).unwrap();
        let error = session.run(0).unwrap_err().to_string();
        assert!(error.contains(message) && error.contains("TEST"), "{error}");
    }
    session.set_input(0, 1, &inputs[1]).unwrap();
    session.run(0).unwrap();
}
