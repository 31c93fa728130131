//! Embeddings, hash tables and text features.

use tensorite_buffer::{Buffer, Charge, DType};
use tensorite_graph::compose::{TableHandle, dims_of, element_keys};
use tensorite_graph::{Array, Builder, Error, ErrorKind, Op, Result, TensorType, Value, bail, ensure};

use super::{Definition, many, raw, stored};
use crate::blocks::Picked;
use crate::invocation::Invocation;
use crate::quantization::unpack;
use crate::schema::{embedding_lookup_sparse, hashtable, lsh_projection, skip_gram};

pub const OPS: &[Definition] = &[
    stored(7, "EMBEDDING_LOOKUP", embedding_lookup).up_to(6),
    raw(33, "EMBEDDING_LOOKUP_SPARSE", embedding_lookup_sparse),
    many(10, "HASHTABLE_LOOKUP", sorted_lookup),
    raw(136, "HASHTABLE", |_, c| Ok(TableHandle(c.option(hashtable::TABLE_ID).to_string()).into())),
    many(138, "HASHTABLE_IMPORT", table_import),
    raw(137, "HASHTABLE_FIND", |b, c| b.table_find(&c[0], &c[1], &c[2])),
    raw(139, "HASHTABLE_SIZE", |b, c| b.constant(vec![b.table_size(&c[0])? as i64], &[1])),
    raw(15, "LSH_PROJECTION", lsh_projection),
    raw(30, "SKIP_GRAM", skip_gram),
];

/// The most bytes of n-grams from one sentence. Their number grows exponentially with the options.
const NGRAM_BYTES_LIMIT: usize = 64 << 20;

/// Rows of a table. A packed one is read as bytes where it can be, so that it is never unpacked whole.
fn gather_rows(b: &dyn Builder, table: &Value, ids: &Value) -> Result<Value> {
    let Some((&rows, row)) = table.shape().split_first().filter(|_| table.dtype().is_packed()) else {
        return b.gather(table, ids, 0, 0);
    };
    let bits = row.iter().product::<usize>() * table.dtype().bits();
    if !bits.is_multiple_of(8) {
        return b.gather(&unpack(b, table)?, ids, 0, 0);
    }
    let bytes = b.emit(Op::Reinterpret(TensorType::new(DType::U8, &[rows, bits / 8])?), &[table])?;
    let picked = TensorType::new(table.dtype(), &[ids.shape(), row].concat())?;
    b.emit(Op::Reinterpret(picked), &[&b.gather(&bytes, ids, 0, 0)?])
}

/// Only the rows that are picked are dequantized.
fn embedding_lookup(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let (ids, table) = (&c[0], &c[1]);
    let mut rows = gather_rows(b, table, ids)?;
    if !(c.output_type(0)?.is_float() && table.dtype().is_integer()) {
        return Ok(rows);
    }
    let of_rows = |parameters: Value| b.gather(&b.reshape(&parameters, &[table.shape()[0] as i64, -1])?, ids, 0, 0);
    if let Some(blocks) = &c.input(1).blocks {
        return blocks.dequantize(b, &c.node.tensors, &rows, Some(Picked { ids, table_shape: table.shape() }));
    }
    let Some(quantization) = &c.input(1).quantization else { bail!("its integer table has no scale") };
    if rows.dtype() == DType::U8 {
        // As in other hybrid layers, unsigned weights are signed ones from an old converter.
        rows = b.cast(&rows, DType::I8)?;
    }
    ensure!(quantization.axis().unwrap_or(0) == 0, "its table must have one scale, or one for each row");
    let scales = b.constant(quantization.scales().to_vec(), &[quantization.scales().len()])?;
    let scales = if quantization.axis().is_some() { of_rows(scales)? } else { scales };
    let flat =
        b.with_shape(&b.cast(&rows, DType::F32)?, &[ids.shape(), &[table.shape()[1..].iter().product()]].concat())?;
    b.with_shape(&b.mul(&flat, &scales)?, rows.shape())
}

/// Combines weighted rows that share all but the last coordinate of a sparse tensor.
fn embedding_lookup_sparse(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    const SUM: i8 = 0;
    const MEAN: i8 = 1;
    let (ids, coordinates, shape, weights, table) = (&c[0], &c[1], c.sizes(2)?, &c[3], &c[4]);
    let (Some((_, groups)), Some((_, row))) = (shape.split_last(), table.shape().split_first()) else {
        bail!("the dense shape and the table need an axis each")
    };
    let places = b.narrow(coordinates, 1, 0, groups.len())?;
    let total = |terms: &Value| b.scatter_nd(&places, terms, &[groups, &terms.shape()[1..]].concat());
    let weights = b.with_shape(weights, &[ids.count(), 1])?;
    let rows = b.with_shape(&b.gather(table, ids, 0, 0)?, &[ids.count(), row.iter().product()])?;
    let sums = total(&b.mul(&rows, &weights)?)?;
    let combined = match c.options.get(embedding_lookup_sparse::COMBINER) {
        SUM => sums,
        MEAN => b.div_no_nan(&sums, &total(&weights)?)?,
        _ => b.div_no_nan(&sums, &b.sqrt(&total(&b.square(&weights)?)?)?)?,
    };
    b.with_shape(&combined, &[groups, row].concat())
}

/// Finds rows by their sorted keys. A miss gives zeros, and is marked in the second result.
fn sorted_lookup(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let (wanted, keys, values) = (c.ints(0)?, c.ints(1)?, &c[2]);
    ensure!(values.shape().first() == Some(&keys.len()), "{} keys do not suit values {}", keys.len(), values.ty());
    let rows: Vec<i64> = wanted.iter().map(|key| keys.binary_search(key).unwrap_or(keys.len()) as i64).collect();
    let hits = rows.iter().map(|&row| u8::from(row < keys.len() as i64)).collect();
    let blank = b.zeros(values.dtype(), &[&[1], &values.shape()[1..]].concat())?;
    let found = b.gather(&b.concat(&[values, &blank], 0)?, &b.constant(rows, &[wanted.len()])?, 0, 0)?;
    Ok(vec![found, b.constant(hits, &[wanted.len()])?])
}

/// A table keeps its first contents: the converter may leave the import in a graph that runs many times.
fn table_import(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    if b.table_size(&c[0])? == 0 {
        b.table_import(&c[0], &c[1], &c[2])?;
    }
    Ok(Vec::new())
}

/// Each seed gives one bit: the sign of the weighted sum of the rows' fingerprints.
fn lsh_projection(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    const DENSE: i8 = 2;
    let [hashes, bits] = dims_of(&c[0], "the seeds")?;
    let rows = c[1].shape().first().copied().unwrap_or(0);
    ensure!((1..=32).contains(&bits) && c[1].count() > 0 && rows > 0, "it needs 1 to 32 bits a hash, and an input");
    let items: Vec<Vec<u8>> = element_keys(c[1].array()?)?.chunks(c[1].count() / rows).map(<[_]>::concat).collect();
    let weights = c[2].present().map_or(Ok(vec![1.0; rows]), Value::to_vec::<f64>)?;
    ensure!(weights.len() == rows, "{} weights do not suit {rows} rows", weights.len());
    let bit = |seed: f32| {
        let fingerprint = |item: &[u8]| farmhash::fingerprint64(&[&seed.to_le_bytes(), item].concat()) as i64 as f64;
        i32::from(items.iter().zip(&weights).map(|(item, weight)| weight * fingerprint(item)).sum::<f64>() > 0.0)
    };
    let signs: Vec<i32> = c[0].to_vec::<f32>()?.into_iter().map(bit).collect();
    if c.options.get(lsh_projection::TYPE) == DENSE {
        return b.constant(signs, &[hashes * bits]);
    }
    // The sparse form numbers the buckets of all hashes in one range.
    let bucket = |(signs, hash): (&[i32], i32)| signs.iter().fold(hash, |bucket, sign| bucket << 1 | sign);
    b.constant(signs.chunks(bits).zip(0..).map(bucket).collect(), &[hashes])
}

/// The n-grams of a sentence whose words skip no more than a given number, each after those that extend it.
fn skip_gram(_: &dyn Builder, c: &Invocation) -> Result<Value> {
    let (size, most_skipped) = (c.size_option(skip_gram::NGRAM_SIZE)?, c.size_option(skip_gram::MAX_SKIP_SIZE)?);
    let shorter_too = c.options.get(skip_gram::INCLUDE_ALL_NGRAMS);
    let sentence = c[0].array()?.buffer().strings()?.next().unwrap_or_default();
    let mut charge = Charge::new(sentence.len(), 2 * size_of::<&[u8]>())?;
    let words: Vec<_> = sentence.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    let (mut grams, mut chosen, mut next, mut spent) = (Vec::new(), Vec::<usize>::new(), 0, 0);
    while words.len() >= size {
        let is_near = chosen.last().is_none_or(|last| next - last <= most_skipped + 1);
        if chosen.len() < size && next < words.len() && is_near {
            chosen.push(next);
            next += 1;
            continue;
        }
        let Some(&last) = chosen.last() else { break };
        let gram = chosen.iter().map(|&word| words[word]).collect::<Vec<_>>().join(&b' ');
        spent += gram.len() + size_of::<Vec<u8>>();
        if spent > NGRAM_BYTES_LIMIT {
            return Err(Error::new(
                ErrorKind::Limit,
                format_args!("the n-grams pass the limit of {NGRAM_BYTES_LIMIT} bytes"),
            ));
        }
        if shorter_too || chosen.len() == size {
            charge.add(1, gram.len() + 4 * size_of::<Vec<u8>>())?;
            grams.push(gram);
        }
        chosen.pop();
        next = last + 1;
    }
    Ok(Array::new(Buffer::from_strings(&grams)?, &[grams.len()])?.into())
}
