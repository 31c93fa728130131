//! The anchors that MediaPipe's tools put among a detector's metadata.

use std::sync::Arc;

use tensorite_graph::{Anchors, Detector, Result};

use crate::file::File;
use crate::flatbuffer::Table;
use crate::schema::{anchor, anchor_list, anchor_options, custom_metadata, decoding, detector, subgraph_metadata};

pub fn read(file: &File, subgraph: Table) -> Result<Option<Detector>> {
    let entries = file.tables(subgraph, subgraph_metadata::CUSTOM_METADATA)?;
    let Some(entry) = entries.iter().find(|entry| entry.bytes(custom_metadata::NAME) == Ok(b"DETECTOR_METADATA"))
    else {
        return Ok(None);
    };
    let root = Table::root(entry.bytes(custom_metadata::DATA)?)?;
    let list = root.table(detector::SSD_ANCHORS_OPTIONS)?.table(anchor_options::FIXED_ANCHORS_SCHEMA)?;
    let place =
        |table: Table| [anchor::X_CENTER, anchor::Y_CENTER, anchor::WIDTH, anchor::HEIGHT].map(|at| table.get(at));
    let options = root.table(detector::TENSORS_DECODING_OPTIONS)?;
    let count = |field| usize::try_from(options.get::<i32>(field)).unwrap_or(0);
    Ok(Some(Detector::Anchors(Arc::new(Anchors {
        boxes: list.tables(anchor_list::ANCHORS)?.into_iter().map(place).collect(),
        scales: [decoding::X_SCALE, decoding::Y_SCALE, decoding::W_SCALE, decoding::H_SCALE].map(|at| options.get(at)),
        offsets: count(decoding::NUM_COORDS),
        classes: count(decoding::NUM_CLASSES),
        first_keypoint: count(decoding::KEYPOINT_COORD_OFFSET),
        keypoints: count(decoding::NUM_KEYPOINTS),
        keypoint_values: count(decoding::NUM_VALUES_PER_KEYPOINT),
        has_log_sizes: options.get(decoding::APPLY_EXPONENTIAL_ON_BOX_SIZE),
        has_logits: options.get(decoding::SIGMOID_SCORE),
    }))))
}
