//! Strided arrays, against a model that lists the place of each element.

use fastrand::Rng;
use tensorite::array::{Array, Binary, Index, Order, Unary};
use tensorite::{Buffer, DType, Tensor};

/// A view, and a tensor of the same shape with the place in memory of each element. Tensor's ops keep the second.
#[derive(Clone)]
struct Tracked {
    array: Array,
    places: Tensor,
}

impl Tracked {
    fn places(&self) -> Vec<usize> {
        self.places.to_vec::<i64>().unwrap().into_iter().map(|place| place as usize).collect()
    }

    /// A view of this shape, with its axes in any order and direction and with gaps, cut from a vector.
    fn cut(&self, rng: &mut Rng, shape: &[usize]) -> Tracked {
        let mut order: Vec<usize> = (0..shape.len()).collect();
        rng.shuffle(&mut order);
        let steps: Vec<isize> = shape.iter().map(|_| rng.choice([1, 1, 1, -1, 2]).unwrap()).collect();
        let outer: Vec<usize> =
            order.iter().map(|&axis| shape[axis] * steps[axis].unsigned_abs() + rng.usize(..2)).collect();
        let len: usize = outer.iter().product();
        let start = rng.usize(..=(self.array.len() - len).min(3)) as isize;
        let mut back = order.clone();
        order.iter().enumerate().for_each(|(place, &axis)| back[axis] = place);
        let block =
            self.array.slice(&[(start..start + len as isize).into()]).unwrap().reshape(&outer, Order::C).unwrap();
        let stepped =
            block.permute(&back).unwrap().slice(&steps.iter().map(|&step| Index::step(step)).collect::<Vec<_>>());
        let array =
            stepped.unwrap().slice(&shape.iter().map(|&size| (..size as isize).into()).collect::<Vec<_>>()).unwrap();
        let places = self.places.slice(start, len).unwrap().reshape(&outer).unwrap().transpose(&back).unwrap();
        let ends = |sign: isize| steps.iter().map(|step| sign * step.signum() * 100_000).collect::<Vec<_>>();
        let places =
            places.strided_slice(ends(-1), ends(1), &steps).unwrap().slice(vec![0; shape.len()], shape).unwrap();
        Tracked { array, places }
    }
}

fn memory(rng: &mut Rng, len: usize, dtype: DType) -> (Tracked, Vec<f64>) {
    let values: Vec<f64> = (0..len).map(|_| f64::from(rng.u8(1..10))).collect();
    let array = Array::new(Buffer::from_slice(dtype, &values).unwrap().try_into().unwrap()).unwrap();
    (Tracked { array, places: Tensor::from_vec((0..len as i64).collect(), &[len]).unwrap() }, values)
}

#[test]
fn writes_through_any_view_give_what_copies_of_the_operands_would() {
    let mut rng = Rng::with_seed(1);
    let types = [DType::F32, DType::F64, DType::I32, DType::I64, DType::I16, DType::F16];
    for round in 0..600 {
        // The large ones take several pieces, and threads.
        let shape: Vec<usize> = match round % 60 {
            0 => vec![130, 300],
            1 => vec![3, 5000],
            2 => vec![6000, 3],
            _ => (0..rng.usize(..4)).map(|_| rng.usize(1..7)).collect(),
        };
        let len = shape.iter().map(|size| 2 * size + 1).product::<usize>() + 3;
        let [(whole, mut expected), (other, other_values)] = [0; 2].map(|_| {
            let dtype = rng.choice(types).unwrap();
            memory(&mut rng, len, dtype)
        });
        let target = whole.cut(&mut rng, &shape);
        let [(a, left), (b, right)] = [0; 2].map(|_| {
            let own: Vec<usize> = shape[rng.usize(..=shape.len()) / 2..]
                .iter()
                .map(|&size| if rng.u8(..5) == 0 { 1 } else { size })
                .collect();
            let (view, values) = match rng.u8(..3) {
                0 => (target.clone(), &expected),
                1 => (whole.cut(&mut rng, &own), &expected),
                _ => (other.cut(&mut rng, &own), &other_values),
            };
            let stretched = Tracked { places: view.places.broadcast_to(&shape).unwrap(), ..view.clone() };
            (view.array, stretched.places().into_iter().map(|place| values[place]).collect::<Vec<_>>())
        });
        let (outcome, function): (_, fn(f64, f64, f64) -> f64) = match rng.u8(..6) {
            0 => (target.array.assign(&a), |_, a, _| a),
            1 => (target.array.assign_binary(Binary::Sub, &a, &b), |_, a, b| a - b),
            2 => (target.array.assign_binary(Binary::Less, &a, &b), |_, a, b| f64::from(a < b)),
            3 => (target.array.assign_unary(Unary::Square, &a), |_, a, _| a * a),
            4 => (target.array.mul_assign(3), |own, _, _| 3.0 * own),
            _ => (target.array.assign_where(&a.to_tensor().unwrap().greater(4).unwrap(), &b), |own, a, b| {
                if a > 4.0 { b } else { own }
            }),
        };
        outcome.unwrap();
        for (place, (a, b)) in target.places().into_iter().zip(left.into_iter().zip(right)) {
            expected[place] = function(expected[place], a, b);
        }
        assert!(whole.array.to_tensor().unwrap().to_vec::<f64>().unwrap() == expected, "round {round}, {shape:?}");
        assert!(other.array.to_tensor().unwrap().to_vec::<f64>().unwrap() == other_values, "round {round}");
    }
}

#[test]
fn reshapes_copies_and_reductions_of_views_agree_with_tensors() {
    let mut rng = Rng::with_seed(2);
    let mut views = 0;
    for _ in 0..400 {
        let shape: Vec<usize> = (0..rng.usize(1..4)).map(|_| rng.choice([1, 2, 4, 6]).unwrap()).collect();
        let x = memory(&mut rng, 2200, DType::F64).0.cut(&mut rng, &shape).array;
        let (tensor, axis) = (x.to_tensor().unwrap(), rng.usize(..shape.len()));
        let keep = rng.bool();
        assert_eq!(x.reduce(axis, keep, |x, axes| x.sum(axes, true)).unwrap(), tensor.sum(axis, keep).unwrap());
        assert_eq!(x.copy(Order::F).unwrap().to_tensor().unwrap(), tensor);
        let first = rng.choice((1..=x.len()).filter(|&size| x.len().is_multiple_of(size)).collect::<Vec<_>>()).unwrap()
            as isize;
        let reshaped = x.reshape([first, 1, -1], Order::C).unwrap();
        assert_eq!(reshaped.to_tensor().unwrap(), tensor.reshape([first, 1, -1]).unwrap());
        assert!(reshaped.shares_memory(&x) || !x.is_contiguous(Order::C));
        views += usize::from(reshaped.shares_memory(&x) && !x.is_contiguous(Order::C));
        let by_columns = tensor.transpose(..).unwrap().reshape([-1, first]).unwrap().transpose(..).unwrap();
        assert_eq!(x.reshape([first, -1], Order::F).unwrap().to_tensor().unwrap(), by_columns);
    }
    assert!(views > 50, "only {views} strided reshapes were views");
}

#[test]
fn tensors_never_see_a_write() {
    let before = Tensor::new([1, 2, 3]).unwrap();
    let x = Array::new(before.clone()).unwrap();
    let view = x.slice(&[(1..).into()]).unwrap();
    let between = x.add_assign(1).unwrap().to_tensor().unwrap();
    view.set(&[0], 9).unwrap();
    let all = [&before, &between, &x.to_tensor().unwrap()].map(|tensor| tensor.to_vec::<i32>().unwrap());
    assert_eq!(all, [[1, 2, 3], [2, 3, 4], [2, 9, 4]]);
}

#[test]
fn a_failed_write_changes_nothing() {
    let x = Array::new(Tensor::ones(&[5000], DType::I32).unwrap().mul(8).unwrap()).unwrap();
    let divisors = Tensor::range(-4999, 1, 1, DType::I32).unwrap();
    let failures = [
        (x.div_assign(&divisors).map(drop), "division by zero"),
        (x.assign(&Tensor::new([1, 2]).unwrap()).map(drop), "cannot write shape [2] into shape [5000]"),
        (x.assign_at(0, &[0, 5000], 1).map(drop), "index 5000 is outside axis 0"),
        (x.as_strided(&[2, 2], &[1, 1], 0).unwrap().assign(1).map(drop), "overlap"),
        (x.as_strided(&[2], &[isize::MIN], 0).map(drop), "reaches outside 5000 elements"),
        (x.slice(&[Index::step(0)]).map(drop), "step along axis 0 is 0"),
        (x.assign(1i64 << 40).map(drop), "does not fit"),
    ];
    for (outcome, cause) in failures {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(x.to_tensor().unwrap().to_vec::<i32>().unwrap(), [8; 5000]);
}

#[test]
fn threads_that_write_each_other_neither_wait_forever_nor_lose_a_write() {
    let [a, b] = [0; 2].map(|_| Array::zeros(&[2, 100], DType::I32, Order::C).unwrap());
    std::thread::scope(|scope| {
        for (own, other) in [(&a, &b), (&b, &a), (&a, &b)] {
            scope.spawn(move || {
                for _ in 0..300 {
                    own.index_axis(0, 0).unwrap().add_assign(1).unwrap();
                    own.index_axis(0, 1).unwrap().assign(&other.index_axis(0, 0).unwrap()).unwrap();
                }
            });
        }
    });
    let firsts = [a, b].map(|array| array.index_axis(0, 0).unwrap().to_tensor().unwrap().to_vec::<i32>().unwrap());
    assert_eq!(firsts, [[600; 100], [300; 100]]);
}
