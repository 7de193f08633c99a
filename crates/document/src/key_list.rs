//! Many keys in two allocations, for lists so long that a [`crate::Key`] each would cost several times their bytes.

/// Holds less than 4 GiB of keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyList {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl KeyList {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The size of all the keys.
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn push(&mut self, key: &[u8]) {
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len().try_into().expect("a list holds less than 4 GiB"));
    }

    #[inline]
    pub fn get(&self, place: usize) -> &[u8] {
        let start = place.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.bytes[start as usize..self.ends[place] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|place| self.get(place))
    }

    /// In a sorted list, how many keys are below `key`.
    pub fn count_below(&self, key: &[u8]) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.get(middle) < key { low = middle + 1 } else { high = middle }
        }
        low
    }
}

impl<Item: AsRef<[u8]>> FromIterator<Item> for KeyList {
    /// The list has no room to spare.
    fn from_iter<Keys: IntoIterator<Item = Item>>(keys: Keys) -> KeyList {
        let mut list = KeyList::default();
        keys.into_iter().for_each(|key| list.push(key.as_ref()));
        list.bytes.shrink_to_fit();
        list.ends.shrink_to_fit();
        list
    }
}
