//! LAS, LAZ and COPC: what the writer needs from the records of a collection's sources.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use stipple_client::sources::{Part, Source};
use stipple_client::{Collection, Column, Columns};
use stipple_formats::las::Header;
use stipple_formats::write::{Export, Options, Origin, Waveforms, Written};

use super::Sink;

const SOURCES_READ_AT_ONCE: usize = 8;

pub struct Points {
    export: Export,
    /// The field of the `2d` index, if the batches have it.
    location: Option<String>,
}

impl Points {
    pub async fn new(
        collection: &Collection,
        sources: &[Source],
        location: Option<String>,
        file: File,
        options: Options,
    ) -> Result<Self> {
        let origins = stream::iter(sources).map(|source| origin(collection, source)).buffered(SOURCES_READ_AT_ONCE);
        Ok(Self { export: Export::new(file, origins.try_collect().await?, options)?, location })
    }
}

impl Sink for Points {
    /// Documents with no `X` and `Y` lie at their location.
    fn write(&mut self, mut batch: Columns) -> Result<()> {
        let location = self.location.as_ref().and_then(|field| batch.remove(field));
        if batch.get("X").is_none() && batch.get("Y").is_none() {
            let coordinates = match location {
                Some(Column::Array(coordinates)) => coordinates,
                Some(Column::Document(fields)) => fields.into_iter().map(|(_, column)| column).collect(),
                _ => Vec::new(),
            };
            ["X", "Y"].into_iter().zip(coordinates).for_each(|(name, column)| batch.insert(name, column));
        }
        Ok(self.export.write(&batch)?)
    }

    fn end_pass(&mut self) -> Result<Option<Written>> {
        Ok(self.export.end_pass()?)
    }
}

async fn origin(collection: &Collection, source: &Source) -> Result<Origin> {
    let mut header = None;
    if source.bytes(Part::Head) > 0 {
        let sources = collection.sources();
        let (head, tail) = (sources.read_all(source, Part::Head).await?, sources.read_all(source, Part::Tail).await?);
        header = Some(Header::parse(&head, &tail).with_context(|| format!("the stored header of {}", source.path))?);
    }
    Ok(Origin {
        name: source.path.clone(),
        prefix: source.prefix(),
        points: source.points,
        bounds: source.bounds,
        header,
        converted: source.converted,
        system_supplied: source.system_supplied,
        waveform_bytes: source.bytes(Part::Waveform),
    })
}

pub async fn append_waveforms(
    collection: &Collection,
    sources: &[Source],
    waveforms: &Waveforms,
    mut file: File,
) -> Result<()> {
    let (start, stored) = (file.seek(SeekFrom::End(0))?, collection.sources());
    for &origin in &waveforms.origins {
        let mut pieces = std::pin::pin!(stored.read(&sources[origin], Part::Waveform));
        while let Some(piece) = pieces.try_next().await? {
            file.write_all(&piece)?;
        }
    }
    Ok(waveforms.seal(&file, start)?)
}
