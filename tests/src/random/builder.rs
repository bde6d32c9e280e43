//! Grows a case, and supplies the operands that a new node needs.

use fastrand::Rng;
use gridfuse::Size;

use crate::model::{Case, Function, Id, Image, Kind, Margins, Num, Op, Placed, Spread, Type};

pub struct Builder {
    pub rng: Rng,
    pub case: Case,
    /// The nodes that have a size, oldest first.
    pub pool: Vec<Id>,
    /// One view anywhere changes the whole kernel, so half of the cases have none.
    views: bool,
    /// Extreme values soon turn every float into NaN, so half of the cases have none.
    corners: bool,
}

impl Builder {
    pub fn new(seed: u64, size: Size) -> Builder {
        let mut rng = Rng::with_seed(seed);
        let (views, corners) = (rng.bool(), rng.bool());
        let mut builder = Builder { rng, case: Case::default(), pool: Vec::new(), views, corners };
        let ty = builder.ty();
        builder.input(ty, size);
        builder
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    pub fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    /// Any kind, and most often those that images have.
    pub fn kind(&mut self) -> Kind {
        if self.one_in(3) { self.choose(&[Kind::U8, Kind::F32]) } else { self.choose(&Kind::ALL) }
    }

    pub fn ty(&mut self) -> Type {
        self.kind().times(if self.one_in(4) { 3 } else { 1 })
    }

    pub fn type_of(&self, id: Id) -> Type {
        self.case.tree[id].ty
    }

    pub fn size_of(&self, id: Id) -> Size {
        self.case.tree[id].size.expect("a node of the pool")
    }

    pub fn push(&mut self, op: Op, operands: &[Id]) -> Id {
        let id = self.case.tree.push(op, operands);
        if self.case.tree[id].size.is_some() {
            self.pool.push(id);
        }
        id
    }

    fn spread(&mut self) -> Spread {
        self.choose(&[Spread::Few, Spread::Wide, if self.corners { Spread::Corners } else { Spread::Wide }])
    }

    pub fn pixel(&mut self, ty: Type) -> Vec<Num> {
        self.spread().values(ty.kind, ty.channels, &mut self.rng)
    }

    /// Random pixels: dense, in a view whose rows stay aligned, or in a view at any offset.
    pub fn placed(&mut self, ty: Type, size: Size) -> Placed {
        let margins = match self.rng.u32(..if self.views { 4 } else { 1 }) {
            0 => Margins::NONE,
            1 => Margins::beside(16, size.cols.next_multiple_of(16) - size.cols),
            _ => {
                let [top, bottom, left, right] = [2, 2, 18, 4].map(|bound| self.rng.usize(..bound));
                Margins { top, left, right, bottom }
            }
        };
        // The pixels take no draws from the case, so the same recipe at another size mostly has the same structure.
        let spread = self.spread();
        Placed::new(&Image::random(ty, size, spread, &mut self.rng.fork()), margins)
    }

    pub fn input(&mut self, ty: Type, size: Size) -> Id {
        let placed = self.placed(ty, size);
        self.push(Op::Input(placed), &[])
    }

    /// A node with a size, most often the newest.
    pub fn recent(&mut self) -> Id {
        let age = if self.one_in(3) { self.rng.usize(..self.pool.len()) } else { 0 };
        self.pool[self.pool.len() - 1 - age]
    }

    /// A recent node, with one channel or three.
    pub fn operand(&mut self) -> Id {
        let id = self.recent();
        if matches!(self.type_of(id).channels, 1 | 3) { id } else { self.one_channel(id) }
    }

    pub fn one_channel(&mut self, id: Id) -> Id {
        match self.type_of(id).channels {
            1 => id,
            channels => {
                let index = self.rng.usize(..channels);
                self.push(Op::Channel(index), &[id])
            }
        }
    }

    /// `id` as another type.
    pub fn convert(&mut self, id: Id, ty: Type) -> Id {
        let from = self.type_of(id);
        if from == ty {
            id
        } else if from.channels == ty.channels && matches!(ty.channels, 1 | 3) {
            self.push(Op::Cast(ty.kind), &[id])
        } else if ty.channels == 1 {
            let plane = self.one_channel(id);
            self.convert(plane, ty)
        } else {
            let first = self.convert(id, ty.kind.times(1));
            let mut planes = vec![first];
            if let Some(size) = self.case.tree[first].size {
                planes.extend((1..ty.channels).map(|_| self.partner(ty.kind.times(1), size)));
            }
            planes.resize(ty.channels, first);
            self.push(Op::Merge, &planes)
        }
    }

    /// Something of this type to combine with a node of this size. It may have no size of its own.
    pub fn partner(&mut self, ty: Type, size: Size) -> Id {
        match self.rng.u32(..12) {
            0..=2 => {
                let pixel = self.pixel(ty);
                self.push(Op::Scalar(ty, pixel), &[])
            }
            3..=5 => self.input(ty, size),
            6 if matches!(ty.channels, 1 | 3) => {
                let thin = self.choose(&[(1, 1), (size.rows, 1), (1, size.cols)]);
                let src = self.aside(|builder| builder.input(ty, thin.into()));
                self.push(Op::Broadcast, &[src])
            }
            7 => {
                let op = self.choose(&[Op::RowIndex, Op::ColIndex]);
                let index = self.push(op, &[]);
                self.convert(index, ty)
            }
            _ => {
                let same_size: Vec<_> = self.pool.iter().copied().filter(|&id| self.size_of(id) == size).collect();
                let id = self.choose(&same_size);
                self.convert(id, ty)
            }
        }
    }

    /// Builds nodes of another size, and keeps them out of the pool: each size costs a kernel.
    pub fn aside(&mut self, build: impl FnOnce(&mut Builder) -> Id) -> Id {
        let len = self.pool.len();
        let id = build(self);
        self.pool.truncate(len);
        id
    }

    /// A `bool` for each pixel of this size.
    pub fn condition(&mut self, size: Size) -> Id {
        let ty = self.kind().times(1);
        let (left, right) = (self.partner(ty, size), self.partner(ty, size));
        let comparison = self.choose(&[Function::Ne, Function::Lt, Function::Ge, Function::Eq]);
        if ty.kind == Kind::Bool { left } else { self.push(Op::Apply(comparison), &[left, right]) }
    }
}
