//! How far a message has come to each of its recipients.

use std::collections::BTreeMap;

use foldhash::HashMap;
use futures_util::future::try_join_all;

use crate::bus::Bus;
use crate::dead::Discard;
use crate::delivery::Delivery;
use crate::error::Result;
use crate::ledger::{EXPIRED, Ledger};
use crate::letter::Letter;
use crate::name::Queue;
use crate::store::Offer;
use crate::util::now;

/// Where a message is for one recipient.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Whereabouts {
    /// Nobody has received it.
    Waiting,
    /// It was received, and is not yet acknowledged.
    Received {
        /// The agent that has it now.
        holder: Option<String>,
        /// How often it has failed.
        failures: u32,
    },
    /// It is acknowledged.
    Acknowledged,
    /// It is a dead letter, for this reason.
    Dead(String),
    /// It was a dead letter, and was discarded unhandled.
    Discarded,
}

/// For each letter, where it is for each of its [recipients](Letter::recipients). It changes nothing.
///
/// # Errors
///
/// The store fails.
pub async fn whereabouts(bus: &Bus, letters: &[Letter]) -> Result<Vec<Vec<Whereabouts>>> {
    let mut by_queue = BTreeMap::<&Queue, Vec<Letter>>::new();
    for letter in letters {
        letter
            .envelope()
            .queues
            .iter()
            .for_each(|queue| by_queue.entry(queue).or_default().push(letter.clone()));
    }
    let mut open = HashMap::<(Queue, u64), Whereabouts>::default();
    let looks: Vec<_> =
        by_queue.into_iter().map(|(queue, letters)| open_in(bus, queue, letters)).collect();
    open.extend(try_join_all(looks).await?.into_iter().flatten());
    // A ledger drops a message only once its dead letter is stored, so in this order none is missed.
    let has_left = |letter: &&Letter| {
        letter
            .envelope()
            .queues
            .iter()
            .any(|queue| !open.contains_key(&(queue.clone(), letter.seq())))
    };
    let left: Vec<_> = letters.iter().filter(has_left).map(Letter::seq).collect();
    let graves: Vec<_> = left.iter().map(|&seq| bus.graves(Some(seq))).collect();
    for grave in try_join_all(graves).await?.into_iter().flatten() {
        open.entry((grave.queue, grave.seq)).or_insert(Whereabouts::Dead(grave.reason));
    }
    let discards: Vec<_> = left.iter().map(|&seq| bus.discards(Some(seq))).collect();
    for Discard(seq, queue) in try_join_all(discards).await?.into_iter().flatten() {
        open.entry((queue, seq)).or_insert(Whereabouts::Discarded);
    }
    let of = |letter: &Letter| {
        let found = |queue: &Queue| open.get(&(queue.clone(), letter.seq())).cloned();
        letter
            .envelope()
            .queues
            .iter()
            .map(|queue| found(queue).unwrap_or(Whereabouts::Acknowledged))
            .collect()
    };
    Ok(letters.iter().map(of).collect())
}

async fn open_in(
    bus: &Bus,
    queue: &Queue,
    letters: Vec<Letter>,
) -> Result<Vec<((Queue, u64), Whereabouts)>> {
    let (offer, name) = (Offer::Among(letters.clone()), queue.clone());
    let look = move |ledger: &mut Ledger, waiting: &[Letter]| {
        let unseen = |letter: &Letter| match letter
            .envelope()
            .expires
            .is_some_and(|expires| expires <= now())
        {
            true => Whereabouts::Dead(EXPIRED.into()),
            false => Whereabouts::Waiting,
        };
        let admitted = letters
            .iter()
            .filter_map(|letter| Some((letter.seq(), ledger.whereabouts(letter.seq(), now())?)));
        let all = waiting.iter().map(|letter| (letter.seq(), unseen(letter))).chain(admitted);
        all.map(|(seq, place)| ((name.clone(), seq), place)).collect()
    };
    bus.store().update(queue, offer, look).await
}

/// Those of some deliveries that their reader still holds: none that was settled by its id.
///
/// # Errors
///
/// The store fails.
pub async fn still_held(deliveries: Vec<Delivery>) -> Result<Vec<Delivery>> {
    let mut kept = Vec::new();
    for run in deliveries.chunk_by(Delivery::is_held_with).collect::<Vec<_>>() {
        let (held, reader) = (&run[0].held, run[0].held.reader.id);
        let look = move |ledger: &mut Ledger, _: &[Letter]| ledger.held_by(reader);
        let seqs = held.reader.bus().store().update(&held.queue, Offer::Nothing, look).await?;
        kept.extend(
            run.iter().filter(|delivery| seqs.binary_search(&delivery.id().seq).is_ok()).cloned(),
        );
    }
    Ok(kept)
}
