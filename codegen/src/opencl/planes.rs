//! The local memory of a tile. Each channel of a field has a plane, which a later field takes once it has been read.

use super::writer::Writer;
use crate::ir::{Type, Value};
use crate::text::code::say;
use crate::text::spelling::storage;

struct Room {
    ty: Type,
    len: usize,
    /// The last field that reads what it holds. The sinks come after all the fields.
    needed_until: usize,
}

pub(super) struct Planes {
    rooms: Vec<Room>,
    /// The field, the channel and the room of each.
    places: Vec<[usize; 3]>,
}

impl Planes {
    /// `pixels` gives those that a tile has of a field.
    pub fn new(w: &Writer<'_>, pixels: impl Fn(usize) -> usize) -> Planes {
        let mut last_reader = vec![0; w.graph.fields().len()];
        let readers = w.graph.fields().map(|(_, field)| field.values.clone()).chain([w.pass.pixel_values()]);
        for (reader, values) in readers.enumerate() {
            let taps = w.graph.cone(values).into_iter().flat_map(|value: Value| w.graph.node(value).taps());
            taps.for_each(|(field, _)| last_reader[field.index()] = reader);
        }
        let (mut rooms, mut places) = (Vec::<Room>::new(), Vec::new());
        for (number, (_, field)) in w.graph.fields().enumerate() {
            for (channel, &value) in field.values.iter().enumerate() {
                let own =
                    Room { ty: w.graph.ty(value), len: pixels(number), needed_until: last_reader[number].max(number) };
                let is_free = |room: &Room| room.ty == own.ty && room.needed_until < number;
                let free = rooms.iter().enumerate().filter(|(_, room)| is_free(room));
                let nearest = free.min_by_key(|(_, room)| room.len.abs_diff(own.len)).map(|(place, _)| place);
                places.push([number, channel, nearest.unwrap_or(rooms.len())]);
                match nearest {
                    Some(place) => rooms[place] = Room { len: own.len.max(rooms[place].len), ..own },
                    None => rooms.push(own),
                }
            }
        }
        Planes { rooms, places }
    }

    pub fn bytes(&self) -> usize {
        self.rooms.iter().map(|room| room.len * room.ty.bytes()).sum()
    }

    pub fn declare(&self, w: &mut Writer<'_>) {
        for (number, room) in self.rooms.iter().enumerate() {
            w.local(storage(room.ty), &format!("room{number}"), room.len);
        }
        for &[field, channel, room] in &self.places {
            say!(w, "__local {}* const plane{field}_{channel} = room{room};", storage(self.rooms[room].ty));
        }
    }
}
